// SPDX-License-Identifier: GPL-2.0
/*
 * A 9P transport for guests on virtual time. Their clock skips ahead whenever they are idle, so
 * a wait for the host's files would seem to take seconds. This one never lets them idle.
 */
#include <linux/module.h>
#include <linux/sched.h>
#include <net/9p/9p.h>
#include <net/9p/client.h>
#include <net/9p/transport.h>

static struct p9_trans_module *virtio, spinning;

static int request(struct p9_client *client, struct p9_req_t *req)
{
	int ret = virtio->request(client, req);

	while (!ret && READ_ONCE(req->status) < REQ_STATUS_RCVD) {
		cpu_relax();
		cond_resched();
	}
	return ret;
}

static int __init spin_init(void)
{
	virtio = v9fs_get_trans_by_name("virtio");
	if (!virtio)
		return -ENODEV;
	spinning = *virtio;
	spinning.name = "spin";
	spinning.owner = THIS_MODULE;
	spinning.def = 0;
	spinning.request = request;
	spinning.zc_request = NULL;
	v9fs_register_trans(&spinning);
	return 0;
}
module_init(spin_init);

MODULE_DESCRIPTION("9P over virtio with busy waiting, for bpv's tests");
MODULE_LICENSE("GPL");
