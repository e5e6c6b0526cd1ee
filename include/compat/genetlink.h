/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BPV_COMPAT_GENETLINK_H
#define BPV_COMPAT_GENETLINK_H

#include <net/genetlink.h>

#ifndef HAVE_genl_info_dump
#define genl_info_dump(cb) genl_dumpit_info(cb)
#endif

/* The wrong one of these flags leaves a group open to all. */
#ifndef GENL_MCAST_CAP_NET_ADMIN
#define GENL_MCAST_CAP_NET_ADMIN GENL_UNS_ADMIN_PERM
#endif

#endif
