// SPDX-License-Identifier: GPL-2.0
/* The Boot Process Verifier: finds boots in the power draw that IIO ADCs measure. */
#include <linux/module.h>
#include <linux/random.h>

#include "adc/registry.h"
#include "adc/sensor.h"
#include "adc/supervisor.h"
#include "netlink/netlink.h"

static int __init bpv_init(void)
{
	int err;

	/* Ids stay below 2^63, for databases and languages that have no unsigned numbers. */
	bpv_instance = get_random_u64() >> 2;

	err = bpv_supervisor_init();
	if (err)
		return err;
	err = bpv_adcs_init(bpv_tap_remove_adc);
	if (err)
		goto exit_supervisor;
	/* Sensors probe before the family is registered, so that its first client finds them. */
	err = bpv_sensors_init();
	if (err)
		goto exit_adcs;
	err = bpv_netlink_init();
	if (err)
		goto exit_sensors;
	return 0;

exit_sensors:
	bpv_sensors_exit();
exit_adcs:
	bpv_adcs_exit();
exit_supervisor:
	bpv_supervisor_exit();
	return err;
}
module_init(bpv_init);

static void __exit bpv_exit(void)
{
	/* Watches and sensors send notices, so they go while the family is still there. */
	bpv_registry_exit();
	bpv_sensors_exit();
	bpv_netlink_exit();
	bpv_adcs_exit();
	bpv_supervisor_exit();
}
module_exit(bpv_exit);

MODULE_DESCRIPTION("Boot Process Verifier");
MODULE_LICENSE("GPL");
MODULE_IMPORT_NS("IIO_CONSUMER");
MODULE_ALIAS_GENL_FAMILY(BPV_GENL_NAME);
