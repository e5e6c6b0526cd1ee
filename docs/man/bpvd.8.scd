bpvd(8)

; SPDX-License-Identifier: GPL-2.0 OR MIT

# NAME

bpvd - learn how devices boot, and verify each later boot

# SYNOPSIS

*bpvd* [*-c* _FILE_] [*--check* | *--once*]

# DESCRIPTION

*bpvd* sets up an ADC channel and a watch in *bpv.ko* for each device in
*bpvd.conf*(5) or the device tree. It learns from a device's first boots, judges
all later ones, and tells of both in events, which *bpv-events*(7) lists. The
events go to the kernel's _alerts_ group and to the destinations in
*bpv-outputs.conf*(5). *bpv-devices*(1) has the operator's commands.

A device with a *source* is read by *bpvd* itself, and only while *bpvd* runs. If all
have one, the module is not needed.

It stays in the foreground. It needs CAP_NET_ADMIN, and write access to the ADC's
attributes in sysfs if it is to set them. Without the module or an ADC it still
starts, says so on its other outputs, and keeps trying.

# OPTIONS

*-c*, *--config* _FILE_
	The configuration. The default is _/etc/bpv/bpvd.conf_.

*--check*
	Check the configuration, and that this machine has its ADCs and channels.
	Print it with the defaults filled in and the secrets hidden. Change nothing.

*--once*
	With devices that *replay* recordings: exit when all are played, or with an
	error if the store is damaged or keeps failing.

*--version*
	Print the version.

# LEARNING

. Until a device has a threshold, *bpvd* follows its levels. At the first start
  from off it sets one, and takes that boot from the kernel's ring.
. Windows last *max_length*, or until the power drops. One with a gap, clipping
  or under 0.2 s is inconclusive, and is not learned from. Nor is a warm reboot.
. From the fourth boot there is a provisional model. A boot that it flags is an
  alert, and is learned only after *bpv accept*. One that fits is learned, and is
  not called nominal.
. At *boots* boots the model is final, and the window narrows to fit it. Nothing
  is learned after that without the operator.

A rise from more than a tenth of the level that follows may be a step in a running
device's load. It is a _candidate_, and is not judged. If the first *boots* of them
all stay up for the whole window and have one shape, they are learned. Otherwise
none is, and only one in 10 minutes is stored after the first 20, until *bpv enrol*,
*bpv accept* of one true boot, or a *threshold* confirms the off level. If the level falls
far below what was taken for off, learning starts again.

Power alone cannot tell two things from a boot: a job on a device that idles below
a tenth of its load, and a long job that is the same each time and the device's only
one. Enrol such a device as soon as it is added.

Until there is a model, a rise over 20 times as high as the one that set the
threshold replaces it, and what the old threshold caught is not learned.

The first boot also shows whether the signal is mains current, or comes in bursts. If
so, bpvd works on its levels from then on, and a *threshold* is one of those: for mains,
the RMS of a half cycle. Mains below a thousandth of the ADC's range is taken for hum,
unless it passes a given *threshold*. Until there is a model, that choice too is given up for a rise
twenty times as large, as when hum was taken for mains. Contact bounce or a PoE pulse is
part of the boot that follows.

# JUDGING

A final model judges a window while it is open, and raises an early alarm once
the evidence is enough. The final event has the same boot id, and is anomalous
too, even if the power was cut in between.

Where the model has an opening, *bpvd* also finds reboots that have no edge,
from the level stream. The kernel keeps 30 s of samples for this. If *bpvd* is away
for longer, it reports the time as not watched for warm reboots.

# A FROZEN SENSOR

A reading that stays at one value counts as silent after 100 times as long as any did
in the training boots, and at least 2 s. That is measured apart for on and for off.
A slow meter that holds a value for over 0.25 s is checked if it showed noise of more than
one step once each boot had settled. Without noise, a steady load and a frozen sensor
read the same.

# THE STORE

A boot and its event are written in one transaction, before the kernel is told to
free the window. So each boot has exactly one final event, whenever *bpvd* is
killed. The watches outlive *bpvd*, and queue the boots that come meanwhile.

Beyond *store_size* the samples of old boots are dropped: nominal ones first and
anomalous ones last. Models, their training boots and events are never dropped.

While the store cannot be written, boots wait in the kernel. The failure is sent
from memory, and so is an alarm for the first boot that waits on each device.
Until a few seconds after the last failure, no device shows as verified or off.

A damaged model makes its device's boots inconclusive until *bpv revert*, *bpv
import* or *bpv relearn*. If the store is empty or cannot be opened, *bpvd* reports
that on its outputs and exits. Restore a copy, or move the file away and import the models.
To make a copy while it runs:

	sqlite3 /var/lib/bpv/store.db '.backup store-copy.db'

# SIGNALS

*SIGHUP*
	Read the configuration again, as *bpv reload* does.

*SIGTERM*, *SIGINT*
	Stop. The kernel goes on watching.

# EXIT STATUS

0 on success, and 2 on any error.

# FILES

_/etc/bpv/bpvd.conf_++
_/var/lib/bpv/store.db_++
_/run/bpv/control_

# SEE ALSO

*bpvd.conf*(5), *bpv-devices*(1), *bpv-events*(7), *bpv-netlink*(7), *bpv*(1)
