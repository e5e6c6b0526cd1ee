bpv-netlink(7)

; SPDX-License-Identifier: GPL-2.0 OR MIT

# NAME

bpv-netlink - the kernel module bpv and its generic netlink family

# SYNOPSIS

```
#include <linux/bpv.h>
```

# DESCRIPTION

The module *bpv* takes samples from IIO ADCs, finds each boot's rising edge, and keeps the window of
samples around it until *bpvd*(8) has stored it. It also passes bpvd's events on to other programs.
Both go through the generic netlink family *bpv*. The header lists each command's attributes and
their types. This page leaves out the prefixes BPV\_CMD\_ and BPV\_A\_.

Every command, and joining a group, needs CAP\_NET\_ADMIN in the initial user namespace, because a
power trace shows what a device is doing. The family exists only in the initial network namespace.
Looking it up loads the module.

# RECEIVING ALERTS

Join the group *alerts*. Each event comes as an ALERT message:

[[ *Attribute*
:[ *Meaning*
|  ALERT\_SEQ
:  Counts from 1 each time the module is loaded
|  INSTANCE
:  Changes each time the module is loaded
|  NAME
:  The device, unless the event is about the gateway
|  ALERT\_CODE
:  What happened; see *bpv-events*(7)
|  ALERT\_ID, ALERT\_TIME\_US, ALERT\_SEVERITY
:  The event's unique id, its Unix time and its severity
|  ALERT\_BOOT
:  The boot's id, if the event is about one
|  ALERT\_VERDICT, ALERT\_SCORE
:  The verdict, and its score in thousandths of the threshold
|  ALERT\_EARLY
:  The boot is not over, and a final verdict will follow
|  ALERT\_TEXT
:  One line for people
|  ALERT\_JSON
:  The whole event

A socket that is full loses messages and reads ENOBUFS. Read it until it is empty, then dump
GET\_ALERT with the last ALERT\_SEQ that you saw. The kernel keeps the last 2 MiB of alerts, which is
at least 64 and usually 1,000 or more. When the module is reloaded, look the family and the group up
again. *bpv monitor* does all this, and _userspace/examples/alerts.c_ is a client to start from.

# CAPTURING BOOTS

One socket at a time is the verifier, from its CLAIM until it closes. Only it may send ACK\_WINDOW
and PUBLISH. While there is a verifier, other sockets can read but change nothing.

## Watches

A watch is one channel of an ADC and one device. SET\_WATCH creates or changes it. Without ADC and
CHANNEL it takes those of the device tree's sensor that has its name. On that sensor's
channel, the shunt and the gain default to the sensor's. Set the ADC's rate and range
in sysfs first. The input, which is ADC to GAIN in the header, can change only while the watch is
detached, and a request that gives part of it resets the rest. Threshold, length, lead and budget can
change at any time. Watches and their windows outlive the verifier.

The device is on when the median of 50 ms of samples is beyond the threshold. A device that is on
when its watch starts is not booting, and a new threshold cannot look like a boot. A watch without
a threshold finds no edges, but it fills its ring.

WATCHING\_SINCE\_NS says since when no edge can have been missed, and BLIND\_SINCE\_NS when the stretch
before that ended. A gap of more than 250 ms ends a stretch. STATE is one of these:

*RUNNING*
	Samples are coming.

*WAITING*
	The ADC must restart to add this channel. That waits until its other watches have no open
	window. Removing a watch restarts nothing.

*SILENT*
	The ADC sends nothing. The module restarts it every 5 s.

*STARVED*
	Another program's use of the ADC keeps the samples from the module. A program that enables the
	ADC's buffer always causes a gap. After that the module takes the first place again, unless
	the ADC can serve only one reader.

*STOPPED*, *GONE*, *RESCALED*
	The watch has let go of the ADC: on request, because the ADC was removed or would not start,
	or because the channel's scale or offset changed. SET\_WATCH attaches it again. It keeps its
	windows, and its threshold too unless the channel or its format has changed.

The group *notices* tells which watch has changed, or which sensor has come. A notice is only a
hint: after ENOBUFS, dump GET\_SENSOR, GET\_WATCH and GET\_WINDOW. It follows the samples within
50 ms, or within about 250 ms while all devices on the ADC are on and no window is open.
GET\_LEVELS and GET\_SAMPLES take in all samples first.

## Samples and time

FEED says how the samples come. An ADC with a buffer is streamed. If it needs a trigger and has
none, the module selects the ADC's own or else brings a timer. An ADC is polled if it has no buffer
or cannot buffer the watched channels together. The timer and polling run at RATE\_MILLIHZ, which by
default is the ADC's sampling\_frequency up to 1 kHz. By default, an ADC above 25 kS/s is averaged by
a whole factor.

After each scan the timer and polling rest for as long as it took, up to 200 µs. A rate that the
gateway cannot keep therefore comes out lower, and does not starve its programs.

An INA2xx is always polled, by default at its own rate, because its driver's buffer can crash the
kernel after a bus error.

Before each batch of samples from an INA2xx or ADS1x15 is used, the chip is asked whether it has
been reset. If it has, the module restores its settings, leaves a gap in place of the batch, and
adds to the counter _resets_.

Scale and offset are read again before each batch of samples is used, so no window holds a sample
from after a change. A change that is undone before the next batch goes unseen.

Each sample has its own time on CLOCK\_BOOTTIME, so setting the wall clock changes nothing.
TIME\_SOURCE says where the times come from, and that decides what counts as a gap:

[[ *Times*
:[ *A gap is*
|  the driver's, from a sample clock
:  any lost sample
|  the driver's or the module's, with jitter
:  a hole of more than 5 intervals and 50 ms
|  counted, between bursts without timestamps
:  a shortfall of more than 5 intervals, and two bursts plus 20 ms

Every restart of the ADC is a gap too. The sample after a gap has BPV\_TIME\_GAP set in its time. A
device that was off before a gap and is on after it gets a window that starts with that gap.

## Mains and bursts

With LEVEL\_HZ, the watch reduces the ADC's samples to that many means a second. With MAINS too,
each is the RMS about the sensor's offset; give 100 or 120, or half that for a half-wave rectifier.
These levels
are then the watch's samples, for its threshold, its windows and GET\_LEVELS. FORMAT describes them,
and a half cycle in which the ADC clips reads as its _highest_. The watch averages as by default,
whatever AVERAGE was given. The ADC must give at least 1.5 samples for each level.

The last 5 s are also kept as they were. A query of GET\_LEVELS with UNREDUCED reads those, in
UNREDUCED\_FORMAT, and so can tell that the reduction is wrong.

A change ends the open window and drops the threshold. The ring is filled anew from up to 5 s of
samples, so OPEN\_WINDOW can still reach the boot that showed the need. A request that
gives any of the input, and no LEVEL\_HZ, turns the reduction off.

## Windows

A window opens at an edge, or at a past time with OPEN\_WINDOW. It ends when it has its length, when
the power drops, or for another reason that END gives. GET\_SAMPLES reads it from any OFFSET, also
while it is open. An open window can lose its last samples as it ends, since a drop is dated back:
COUNT in the dump's last message is what holds.

A window stays until ACK\_WINDOW. If the watch's queue has no room for a new window, that boot is
counted as lost. For each watch, at all times:

	found = acknowledged + queued + open + lost

## Levels

GET\_LEVELS gives the mean of each period, from any time that the ring still holds and for many
watches in one request. The kernel keeps no place for a reader: ask next for the time after the last
level. A reply starts later than was asked if the ring has moved on, or after a gap of over 10 s.

# MEMORY

Nothing is allocated in the ADC driver's context, which only copies each scan to a FIFO. The module
can take at most:

[[ *For each*
:[ *Bytes*
|  ADC
:  2 to 4 s of scans, from 4,096 scans to 16 MiB
|  watch's ring
:  12 a sample, for HISTORY\_MS (10 s) rounded up to a power of two
|  reduction
:  the same for 5 s of the samples before it
|  watch's queue
:  BUDGET\_BYTES: by default two windows at 8 a sample, or 4 MiB if that is more

These are set aside when a watch is set, and their sum is held to *memory\_limit\_mb*. A watch that
would pass it is refused with ENOSPC, so one device cannot take another's room. The kept alerts and
the module's own records add less than 4 MiB. A watch at 10 kS/s with windows of 10 s has a limit
of 5.5 MiB, of which it uses 1.5 MiB while no window is waiting.

# LIMITS

[[ *What*
:[ *Limit*
|  Watches
:  64
|  Windows in a watch's queue
:  256
|  A window's length, and its lead before the edge
:  1,800 s, and 60 s
|  History
:  600 s, and 2^24 samples
|  An ADC's rate
:  2 MS/s, or 20 kS/s by timer or polling
|  LEVEL\_HZ
:  20 to 1,000
|  The period of levels
:  50 µs to 10 s
|  Names
:  127 bytes
|  An alert's text, and its JSON
:  1,023 bytes, and 14,335 bytes

Channels must be voltage, current or power inputs. ADCs that can only stream through a DMA engine
buffer are polled.

# MODULE PARAMETERS

*memory\_limit\_mb*
	The most memory for samples. The default, 0, is half of what the kernel can address.

*silence\_ms*
	An ADC is silent after sending nothing for this long, and for 10 intervals. The default is 2000.

*restart\_wait\_s*
	The longest that a restart of an ADC waits for open windows. The default is 300.

# SEE ALSO

*bpv*(1), *bpv-events*(7), *bpvd*(8), *netlink*(7)
