bpvd.conf(5)

; SPDX-License-Identifier: GPL-2.0 OR MIT

# NAME

bpvd.conf - the configuration of a bpv gateway

# DESCRIPTION

The file is UTF-8, with *[sections]* of _setting_ *=* _value_ lines. A line that starts
with *#* or *;* is a comment. Text runs to the end of its line, and needs double quotes
if it has one of those two after a space. Times are seconds, or
end in *ms*, *s*, *min*, *h* or *d*. Sizes may end in *k*, *M* or *G*.

An unknown section or setting is an error that names its line. A reload changes
all but *name*, *store*, *socket* and *group*, and cannot switch to or from *replay*. A
change that restarts an ADC waits until no boot is under way on it.

*bpv-outputs.conf*(5) has the sections for alerts, metrics, the status page and a hub.

# [device NAME]

Models and history belong to the name. This is a whole configuration:

```
[device router]
channel = voltage0
```

A sensor in the device tree is watched under its label. A section of that name
needs no *adc* or *channel*, and gives it other settings.

## Wiring

*channel*
	An id or a label from *bpv sources*, or a number from 1. With *replay*, it
	chooses the column of each file, as *--channel* does.

*adc*
	The ADC's label, its driver's name, its place on its bus (_1-0040_), or that
	place's path in _/sys_. It is needed only if several ADCs have the channel.
	An index such as _iio:device0_ is refused.

*source*
	In place of *adc*: a sensor that *bpvd* reads without *bpv.ko*. It is _iio:ADC_,
	_iio://HOST/ADC_, _iio:hwmon/CHIP_ or _iio://HOST/hwmon/CHIP_, as *bpv sources* prints it.
	*channel* may be left out if there is one, or one of current. *average* does
	not apply. A change of its wiring ends a boot that is under way.

*rate*
	Samples a second. The default is the ADC's present rate, or 100 for hwmon.

*range*
	The largest reading at the ADC's input, in volts or amperes. *bpvd* chooses
	the finest scale that reaches it.

*trigger*
	An IIO trigger. By default the ADC's own is used, or a timer.

*attributes*
	Other sysfs attributes to set, as _name_*=*_value_ with spaces between.

*shunt*, *gain*
	The shunt in ohms, which turns volts into amperes, and the gain of an
	amplifier before the ADC.

*average*
	So many of the ADC's samples make one. The default keeps a window of
	*max_length*, or twice *length*, within 400,000 samples: 5 at 10 kS/s.

*replay*
	A folder or a pattern of recordings, to play in place of an ADC. Each file
	is played once, in the order of the names, and again from its start if its
	content changes. Move further files in while *bpvd* runs.
	The first threshold needs 0.3 s, or six samples, of a boot after the off level.
	A file without a boot raises *boot.lost*. Either all devices have
	*replay* or none has.

## Learning

*type*
	The name that the device shares with its like, as for *bpv train --type-name*.
	Orders for that type are for this device, and models of another type are refused.

*boots* (10)
	How many to learn from.

*provisional* (yes)
	Judge from the fourth boot on. Only the *staged* detector does.

*max_length* (3min)
	The window while the boot's length is unknown. Raise it for a slower device.

*detector* (staged)
	Or *paper*, or *aim*.

*threshold*, *length*, *resolution*
	As for *bpv train*; each is found by default. A *threshold* also overrides the
	model's. The others and *detector* apply at the next training.

*coarse* (no)
	Keep a model that fails the floor of its self-test, as *bpv train --coarse*
	does. The device's status and its nominal verdicts then say so.

*inverted* (no)
	With a positive *threshold*: the sensor reads lower when the device is on.

## Alerts

*label.*_NAME_
	Free text that the device's status and events carry, such as
	*label.location*, *label.owner* or *label.runbook*. A name is a letter, and
	then letters, digits or \_. All of a device's labels may take 1,024 bytes as JSON.

*early_alarm* (yes)
	Raise the alarm before the boot is over.

*warm_reboots* (yes)
	Look for reboots that have no edge, if the model can.

*stays_off* (10min)
	Warn when the device has been off for this long. 0 is never.

*remind* (1d)
	How often to warn of a device without a final model.

*loop_boots* (5), *loop_time* (15min)
	So many boots within that time are a boot loop. 0 boots is never.

# [operator NAME]

Someone whose signed orders the gateway obeys; see *bpv-devices*(1). The audit trail has
the name. Without such a section it obeys none. To revoke a key, remove it and reload.

*key_file*
	Required: the Ed25519 public key, from *openssl pkey -pubout*.

Orders expire by the latest time that the gateway has seen, so a clock that is set back
revives none. After correcting a clock that was far ahead, reload.

# [gateway]

*name*
	In every event. The default is the host's name when the store was made.

*store* (/var/lib/bpv/store.db), *store_size* (1G)
	The store, and the size beyond which old samples are dropped.

*socket* (/run/bpv/control), *group* (bpv)
	The control socket, and the group that may use it besides root.

*heartbeat* (60s)
	How often to send a heartbeat, and to note that the devices are watched.
	After a power cut, the time reported as unwatched starts at the last one.

*device_tree* (yes)
	Watch the device tree's sensors.

# LIMITS

[[ *What*
:[ *Limit*
|  The file
:  256 KiB, 512 sections, and 4,094 bytes a line
|  Devices
:  64
|  The name of a section, gateway, mode or firmware
:  63 bytes
|  *boots*
:  4 to 1,000
|  *length*, *max_length*
:  1,800 s
|  A file with a password or token
:  16 KiB

*bpv-netlink*(7) has the kernel's.

# SEE ALSO

*bpvd*(8), *bpv-outputs.conf*(5), *bpv-devices*(1)
