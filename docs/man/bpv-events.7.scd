bpv-events(7)

; SPDX-License-Identifier: GPL-2.0 OR MIT

# NAME

bpv-events - what a bpv gateway or hub tells

# FIELDS

An event is a JSON object, the same on every output.

*id*, *time*, *gateway*, *device*, *code*, *severity*, *message*
	In all events. An event that is delivered twice has the same id. The time is
	UTC, by the wall clock; the order of delivery is the true order. The device
	is null in an event about the gateway. The severity is _info_, _warning_ or
	_critical_. Codes are stable, and messages are not.

*status*
	The device's afterwards, as *bpv status --json* gives it.

*labels*, *link*
	The device's labels, if it has any, and the URL of the boot's or the device's
	page, if there is one. Outputs add them as they send the event.

*boot*, *boot_time*, *trigger*, *final*
	About a boot. The trigger is _edge_ or _warm_. Each boot has one final event, and
	before it perhaps an early alarm, in which *final* is false. A replayed boot
	adds *file*, *start_s* and the *file_time* at which that was written.
	*collected* is true if it will be learned from.

*verdict*, *score*, *threshold*, *mode*, *reason*, *findings*
	A verdict, as in *bpv*(1). It adds the *model*'s number, its *firmware*, whether it
	is *provisional*, and after an early alarm, *decided_s*.

# BOOTS

*boot.nominal* (info)
	It matches a firmware that the device may run. With a *gain* or *offset* finding
	it is a warning: look at the supply or the sensor.

*boot.anomalous* (critical)
	It matches none.

*boot.rollback* (critical)
	It is anomalous, and matches *retired_firmware*.

*boot.inconclusive* (warning)
	It could not be judged or learned from.

*boot.updating* (warning)
	An update is planned, and this may be the new firmware. It is inconclusive.

*boot.training* (info)
	It is learned from, and has no verdict. It may have a *provisional_score*.

*boot.candidate* (info)
	A rise that may be only a step in load; see *bpvd*(8).

*boot.lost* (critical)
	So many boots (*count*) could not be captured. The device is unverified.

*boot.loop* (warning)
	The device boots again and again. It is told once for each loop.

*alarm.closed* (info)
	A *user* closed the alarm for that *boot* by an *action*, perhaps with a *note*.
	Beyond 64 open alarms, the oldest is _merged_: it still counts, until *bpv ack*.

# DEVICES AND SENSORS

*device.added* (info), *device.removed* (warning)
	The configuration or the device tree has changed, also while *bpvd* was down.
	Where there is a device tree, *bpvd* first gives its sensors a minute to probe.
	A removal is critical if the device has open alarms. They return with the device,
	and only then can they be closed.

*device.off* (info), *device.stays_off* (warning)
	Its draw is at the off level.

*device.dip* (warning)
	Its draw stopped for *span_s*, and it ran on without its boot ROM. That is no
	boot, and the device is as verified as it was. Check its supply and contacts.

*device.unprotected* (warning)
	A reminder that it has no final model, or that its candidates are not learned.

*device.unwatched* (warning)
	It was not watched *from* one time *to* another, for *span_s*. If it
	*may_have_booted*, it is unverified until its next nominal boot. If the
	module was unloaded under a running *bpvd*, *from* may be up to 10 s early.

*sensor.threshold* (info)
	A threshold was found, or proved wrong while learning. For mains current or
	bursts, _level\_hz_ and _mains_ say how the samples are reduced.

*sensor.silent* (critical), *sensor.restored* (info)
	No samples come or they have frozen, or they come again; see *bpvd*(8).

*sensor.drift* (warning)
	The off level has moved so far that boots may soon be missed.

*sensor.slow* (warning)
	The samples, after any averaging, are too slow for the model to find every warm
	reboot, or any. It is told once, and *too_slow* is true in the status for as
	long as it holds. Raise the rate, or use *bpv relearn*.

*sensor.rate* (warning)
	The ADC gives *rate_hz*, which is under 80% of *wanted_hz*. The message names
	the cause, mostly a slow bus. Boots are judged at the rate that comes. Raise
	the bus's clock, or lower *rate*.

*sensor.reset* (warning)
	The ADC lost its settings, and they were written again. A boot in progress
	is inconclusive. An INA2xx or ADS1x15 is checked before its samples are used;
	the reset of another chip shows only if it changes its attributes or its pace. That takes up to
	5 s to notice, or 10 s for an attribute alone while no boot is under way.

# MODELS

*model.trained* (info)
	There is a new *model*, with *notes*. It is a warning if a boot was left out,
	or if it has several modes. The message then names those boots.

*model.failed* (warning)
	The boots could not be learned from, and the message says why and which setting
	helps. A device that learns tries again after each boot and each reload, on at most
	twice as many boots as it needs. A model of version 1 that cannot be trained again
	stays in use, and is tried again at the next start or reload.

*model.damaged* (critical)
	A stored model cannot be used.

*update.ready* (warning)
	The new firmware is learned, and waits for *bpv confirm*. *rollback_visible* says
	whether the old one can be told from it, and is null if that is not known.

*update.done* (info)
	The device has booted the *firmware* of a release, and *retired_firmware* is retired.

*update.expired* (warning)
	The deadline has passed.

*operator.change* (info)
	A *user* took an *action*. These are the audit trail. One that ends alarms
	lists their boots as *closed*. One that was ordered has the *order*. If the device
	*refused* that, for this reason, it is a warning.

*order.done* (info), *order.refused* (warning)
	Each device that an *order* names at this gateway has answered. Or the gateway
	*refused* it as a whole: it is forged, altered, replayed or expired.

# THE GATEWAY

*gateway.started* (info), *gateway.stopped* (warning)
	The daemon starts or stops.

*gateway.heartbeat* (info)
	Every *interval_s*, with the status of all *devices*. Only the last is stored.

*gateway.blind* (critical)
	The kernel module cannot be used, or a hub has no broker.

*config.reloaded* (info), *config.rejected* (warning)
	The outcome of a reload.

*store.full* (critical)
	The disk is full or nearly so, or what must be kept exceeds *store_size*.

*store.failed* (critical)
	The store cannot be opened, read or written.

*output.failed* (warning), *output.restored* (info)
	A destination has failed for a minute, or is back.

*output.refused* (warning), *output.discarded* (info)
	An *output*'s receiver gave this *answer* to the event whose id is *refused*, which
	is set aside. It is told of each critical event, and is then critical too; of
	others, once an hour. Or a *user* has given up so many (*count*).

*command.failed* (critical)
	The alarm command failed, timed out, or was too late to run.

*alert.test* (warning)
	From *bpv alert test*.

# A HUB

*gateway.silent* (critical), *gateway.returned* (info)
	A gateway's heartbeat has stopped, or is back.

*gateway.new_store* (critical)
	A gateway's store was replaced or restored from a backup, so it may have lost
	models and open alarms. Compare *bpv history* at the hub and at the gateway.

*gateway.refused* (warning)
	A gateway sent something that the hub does not take, or is over its quota.

# SEE ALSO

*bpvd*(8), *bpv-outputs.conf*(5), *bpv-netlink*(7), *bpv-hub*(8)
