bpv(1)

; SPDX-License-Identifier: GPL-2.0 OR MIT

# NAME

bpv - tell from power draw whether a device booted the firmware it should

# SYNOPSIS

*bpv train* -o _MODEL_ [_OPTION_...] _RECORDING_...++
*bpv verify* -m _MODEL_ [_OPTION_...] _RECORDING_...++
*bpv* _COMMAND_ [_OPTION_...] [_ARGUMENT_...]++
*bpv* [_COMMAND_] *--help*++
*bpv --version*

# DESCRIPTION

A _recording_ holds samples of a device's current, voltage or power. A _boot_ is
the window of samples around one start of the device, which begins at the _edge_
where the draw rises. *bpv train* learns a _model_ from about ten good boots, and
*bpv verify* gives each further boot a _verdict_:

*nominal*
	The whole boot was seen, and matches one of the model's _modes_: the ways
	in which the device boots normally.

*anomalous*
	The boot, or the part of it that was seen, matches no mode.

*inconclusive*
	Nothing that was seen is anomalous, but the boot could not be verified. Its
	findings say why: samples are missing or clipped, the recording ends early, or
	its rate is unsteady or too low. A *restart* showed too little to be judged, and
	an *unlearned* boot is a cold one of firmware that was accepted only from warm reboots.

Options are in seconds, hertz and the recording's SI unit. Full scale is 1 in a
recording without a unit. Only *monitor* and the gateway's commands need the
kernel module or *bpvd*(8).

# RECORDINGS

A _RECORDING_ is a CSV or WAV file, or a session of Nordic's Power Profiler
(.ppk2) or of sigrok (.sr), plain or compressed with gzip or zstd. Or it is *-*
for standard input, or an ADC, written
*iio:*_DEVICE_ or *iio://*_HOST_*/*_DEVICE_.

In place of files, give a folder or a pattern in quotes. A folder stands for its
files in the order of their names, with 9 before 10. Hidden files, subfolders,
models, pages, pictures and documents are passed over.

Every command that reads recordings takes these options:

*--channel* _NAME_|_NUMBER_
	The column or channel to read. Value columns count from 1. The default is
	the only value column, else the only current, else the only power.

*--rate* _HZ_
	The samples are evenly spaced at this rate, whatever the file says. Or the
	rate to set on an ADC.

*--time* _COLUMN_[:_UNIT_]
	The time column of a CSV file, by its name or its number among all columns,
	and its unit, such as *s* or *ms*. Without _COLUMN_, bpv chooses it.

*--unit* _UNIT_
	The values' unit, such as *mA*, where the recording has none.

*--continuous*
	The files are consecutive parts of one recording.

*--duration* _S_
	How long to read an ADC. The default is until Ctrl-C.

Commands that find boots without a model take these:

*--threshold* _T_
	The device is on beyond this level. By default it lies halfway between the
	off level and the boot's lowest steady level.

*--length* _S_
	How much of a boot counts, from its edge. By default a model covers the
	part that repeats in the training boots.

With *--json*, standard output holds one object a line and nothing else. A
recording that *inspect*, *extract* or *verify* cannot read gets an object with
_file_ and _error_.

An option that would have no effect is an error. So is one that is given twice,
unless it takes a list.

# COMMANDS

## bpv train -o MODEL [OPTION...] RECORDING...

Learns a model from at least four good boots, and prints what it chose, the
smallest changes that it can see, and each boot that it left out. A boot with a
capture fault is always left out. A file that is named twice counts once.

*-o*, *--output* _MODEL_
	Where to write the model. An existing file is replaced only if it is a
	model, and only when training has succeeded.

*--detector* *staged*|*paper*|*aim*
	*staged*, the default, aligns a boot stage by stage and tests its levels
	and timing. It finds modes by itself. *paper* takes the Euclidean distance
	to the mean boot. *aim* does too, with a threshold from made-up anomalies.

*--resolution* _S_
	The time that each point of the model covers.

*--mode* _NAME_=_RECORDING_
	Put these boots in the mode _NAME_. Boots without a mode join the closest.

*--log* _FILE_
	Name the places of findings from the console log of one good boot. See
	*CONSOLE LOGS*.

*--log-edge* _TIME_
	The log's time at power-on, written as in the log. The default is 0.

*--type*
	Learn a model for every unit of the type, from boots of one unit or of several.
	A boot that differs only in late loads, which the training boots did not show,
	is inconclusive with a finding of the kind _late_. Given one boot each of a lot,
	this names the odd units as left out. The exit status is then 1, or 3 if only
	unusable recordings were left out; the model is written all the same.

*--type-name* _NAME_, *--firmware* _NAME_
	With *--type*: the names that the model carries.

*--coarse*
	Keep a model that fails the floor of its self-test: one that in most places
	passes a tenth of the boot added, or 20% more draw for a tenth of it. Its
	nominal verdicts have a finding of the kind _coarse_.

*--dated-modes*
	Keep modes that split by date. Without it, the later boots are left out,
	because they look like a change of firmware.

*--accept* _RECORDING_
	Keep these boots even if they are unlike the rest, as a mode of their own
	if need be.

*--reset* _RECORDING_
	Learn warm boots that open unlike cold ones, and so are not found. Give at
	least three good ones, each in a recording that starts at its reset and
	lasts as long as a cold boot. They become a mode, and their opening is looked
	for too.

*--anomalous* _RECORDING_
	Put the threshold in the widest margin between these known bad boots and
	the good ones. For *staged*, the threshold can only fall.

*--aim-x-shift* _MIN_:_MAX_
	The seconds by which *aim* shifts part of a boot in time. The default is 2
	to 10% of the length.

*--aim-y-shift* _MIN_:_MAX_
	The standard deviations by which *aim* shifts part of a boot up or down.
	The default is 4:5.

*--seed* _N_
	The seed of random choices. The default is 0.

*--report* _FILE_
	Write an HTML page with each mode's mean and each boot's score. An existing
	file is replaced only if it is a page that bpv wrote.

*--mode*, *--accept*, *--reset* and *--anomalous* may be repeated. Each takes one
argument, so put a pattern in quotes.

The JSON object has _model_, _detector_, _boots_, _unit_, _threshold_,
_inverted_, _off\_level_, _length\_s_, _resolution\_s_, _points_, _modes_ (each
_name_, _boots_, _files_), _left\_out_ (each _file_, _start\_s_, _why_),
_self\_test_ (_added\_s_ and _more\_draw_: the smallest change caught in each
tenth of the window, or null), _timing\_reach\_s_ and _level\_reach_ (the sizes
caught in half of those places; the second is a share), _coarse_, _type_, _type\_name_,
_firmware_, _split\_by\_date_, _warm_ (whether
reboots without an edge can be found) and _notes_.

## bpv verify -m MODEL [OPTION...] RECORDING...

Judges every boot in the recordings, and prints the verdicts in their order. A
bad file does not stop the others. A recording in another unit than the model's
is an error. One at another rate is resampled. An ADC is judged live, and must be
the only recording.

*-m*, *--model* _MODEL_
	The model. It holds the threshold and the length too.

*--early*
	Also judge a boot while it is open, and print an alarm as soon as there is
	enough evidence. This is always on for an ADC.

*--report* _FILE_
	Write an HTML page with each boot's trace over the model's band, the worst
	first. The worst 100 boots of each verdict get a picture.

There is a JSON object for each boot, for each early alarm, and for each
recording that has no boot or cannot be read. A field that does not apply is null.

_file_, _start\_s_
	The recording as given, and the edge's time from its first sample.

_verdict_, _score_, _mode_
	The score is 1 at the threshold. The mode is the closest one.

_reason_
	The strongest findings, in words.

_findings_
	Each has _from\_s_ and _to\_s_ after the edge, _kind_, _score_ and _text_.
	With a model that has a log's names, _after_ and _before_ give those in the text.
	The kinds of capture fault are *gap*, *clipping*, *cut*, *power-lost*,
	*rate*, *no-boot* and *unreadable*.

_trigger_
	*edge*, or *warm* for a reboot without loss of power.

_decided\_s_
	For an anomalous boot, the time after the edge at which the alarm would
	have been raised.

_final_
	False only for an early alarm.

## bpv compare [OPTION...] A B

Writes a page with two boots, or two sets of boots, over each other, and their
difference. They are aligned at their edges. Given a *staged* model, or enough
boots in _A_ to learn one, the page also aligns them stage by stage.

With a model, it marks the findings of the median anomalous boot. Without one, it
marks where the sets lie apart by more than five times the noise and 3% of the draw.

*-o*, *--report* _FILE_
	Where to write the page. The default is _compare.html_.

*-m*, *--model* _MODEL_
	Cut and align the boots by this model.

## bpv evaluate [OPTION...] GOOD CHANGED...

Trains and tests each detector many times on a folder of good boots and folders
of changed ones. It prints the mean F1 with its standard deviation, the share of
false alarms, and the share caught in each folder. With fewer boots than a
protocol wants, it uses what there is and says so. It takes *--resolution*,
*--seed* and the two ranges of *aim* as *train* does.

*--protocol* *consecutive*|*few*
	Run only this protocol. *consecutive* trains on 10 consecutive good boots,
	50 times. *few* trains on 5 random ones, 30 times.

*--detector* *staged*|*paper*|*aim*
	Measure this detector. It may be repeated. The default is all.

*--printed-threshold*
	Add a row, *paper-printed*, for a threshold of 1.5 IQR.

*--repeats* _N_
	How many models to train for each row.

There is a JSON object for each row, with _protocol_, _detector_, _f1_,
_f1\_deviation_, _false\_alarms_, _caught_ (each _folder_, _boots_, _share_),
_repeats_, _refused_ (repeats in which training failed), _training\_boots_,
_least\_tests_, _most\_tests_ and _reduced_.

## bpv inspect [OPTION...] RECORDING...

Shows how each recording is read. Use it first on an unfamiliar instrument's
files. The JSON object has _file_, _channel_, _samples_, _rate\_hz_,
_duration\_s_, _unit_ (*A*, *V*, *W* or empty), _mean_, _min_ and _max_, which
describe the readings in the file. _time_ is the time column or null,
_working\_rate\_hz_ the rate that bpv works at (that of the levels, if the
first minute shows mains current or bursts), _holes_ the number of holes and
_missing\_s_ their length in all.

## bpv extract [OPTION...] RECORDING...

Lists the boots in the recordings. The JSON object has _file_, _start\_s_,
_complete_, _length\_s_, _end_, _gap_, _trigger_ and _output_.

*-o*, *--output* _DIR_
	Save each boot there as a CSV file. No file is overwritten.

*-m*, *--model* _MODEL_
	Cut the boots as *verify* would with this model, warm reboots included.

## bpv sources [--json] [HOST]

Lists the ADCs and their channels, on this machine or on a _HOST_ that runs
*iiod*. The JSON object for each channel has _source_, _channel_, _rate\_hz_,
_unit_, _scale_, _offset_ and _buffered_.

## bpv probe [OPTION...] iio:[//HOST/]ADC

Shows a channel once a second, to check the wiring and the range before
enrolment. The JSON object has _time\_s_, _unit_, _level_, _noise_, _min_, _max_,
_clipped_, _rate\_hz_ and _lost_.

## bpv record [OPTION...] iio:[//HOST/]ADC

Writes a channel as CSV, with its gaps marked.

*-o*, *--output* _FILE_
	A new file to write. The default is standard output.

## bpv monitor [OPTION...]

Prints each event that *bpvd*(8) publishes through the kernel. It needs
CAP\_NET\_ADMIN. The JSON object has _id_, _time_, _device_ and _code_. A verdict
adds _boot_, the verdict's fields as in *verify*, and _final_. *bpv-events*(7)
lists the codes, and *bpv-netlink*(7) describes the protocol.

*--past*
	Begin with the events that the kernel still keeps.

*--count* _N_
	Exit after this many events.

## A gateway's commands

*bpv-devices*(1) has the commands that talk to *bpvd*(8) or *bpv-hub*(8).

# LIMITS

Input beyond one of these is an error that names it. So is running out of memory.

[[ *What*
:[ *Limit*
|  A CSV file
:  255 columns, 64 KiB a line, and samples that start within 450 lines
|  A compressed file or a session
:  unpacks to 256 MiB plus 200 times its size
|  *--length*
:  3,600 s
|  Boots in one training
:  10,000
|  A model
:  20,000 points, 32 modes and 32 MiB
|  *--repeats*
:  10,000

A boot keeps at most 4 million samples, and one training 64 million in all. Beyond
that they are averaged by a whole factor.

# CONSOLE LOGS

With *--log*, a model keeps the lines of a good boot's console, and findings and
pictures name their place: "0.16 s shorter, after 'Uncompressing Kernel Image'".
A finding that spans several lines also names the one that it ends before. The log
changes no score, and no console is read in judging, so the device cannot lie.

Each line has a time and then a name, as *ts -s* or *grabserial -t* writes them. A list
from a spreadsheet may have the names first, a title and a heading; its times are in
seconds unless they or the heading say _ms_. A row without a time is an error, but
where the times are in brackets, such lines are passed over. The times must not go
back, and the file may have up to 4 MiB.

```
00:00:00.850000 Uncompressing Kernel Image
[3.980000 0.010000] Starting kernel ...
11.09, init
```

*The log's zero is taken for power-on,* which is the boot's edge. That holds if one
command switches the device on and starts the log:

	switch-on && ts -s %.s </dev/ttyUSB0 >good-01.log

Otherwise give the log's time at power-on with *--log-edge*, such as _4.2_, or
_14:05:04.2_ for times of day. *grabserial* counts from the first byte unless it has
*-l*: for a device that is silent for 1.5 s, give _-1.5_. Training says where the
first line fell. Plain *ts -s* gives whole seconds, and a line then counts from the
end of its second.

Name the log as the recording of the same boot, such as _good-01.log_ for
_good-01.csv_, and that boot's waits are allowed for. Any other log is taken for a
usual boot of the largest mode.

Of lines that fall in one point of the model, the last is kept. Colours, control
characters and the kernel's own times are dropped, and a name is cut to 63 bytes.
The names go into the model and into alerts, so delete lines with secrets first.

# EXIT STATUS

*2*
	There was an error.

*1*
	Otherwise, a boot is anomalous, or *train --type* found an odd unit.

*3*
	Otherwise, a boot is inconclusive, or a recording holds no boot.

*0*
	Otherwise.

# FILES

A model is one JSON file with a version and a checksum. It may be indented or
have its keys sorted. If a value in it changes, bpv refuses it as damaged.

# EXAMPLES

Name two modes, and let the other boots join the closer:

```
bpv train -o pc.model --mode usual='usual-*.csv' --mode fsck='fsck-*.csv' more/
```

List the anomalous recordings:

```
bpv verify -m router.model --json today/ |
	jq -r 'select(.verdict == "anomalous").file'
```

# SEE ALSO

*bpv-devices*(1), *bpv-events*(7), *bpv-netlink*(7), *bpvd*(8)
