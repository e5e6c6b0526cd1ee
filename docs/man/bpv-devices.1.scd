bpv-devices(1)

; SPDX-License-Identifier: GPL-2.0 OR MIT

# NAME

bpv-devices - the commands of bpv for a gateway's devices

# DESCRIPTION

These commands talk to *bpvd*(8). Only root and the group _bpv_ may use them. Each
change is recorded with who made it and when. A _BOOT_ is an id from *bpv history*,
or enough of its start to be unique. A _TIME_ is seconds, or ends in *min*, *h* or *d*.

*--json*
	Print one object a line. A change prints its events; see *bpv-events*(7).

*--socket* _PATH_
	The control socket. The default is $BPV_SOCKET, or _/run/bpv/control_.

*--gateway* _NAME_
	At a hub, which offers the commands of LOOKING and SIGNED ORDERS: only this
	gateway.

# LOOKING

*bpv status* [_DEVICE_]
	One line for each device, trouble first. The states are:

	- *anomalous*: an alarm is open, or no boot has been good since an
	  anomalous one.
	- *silent*: no samples come, or they have frozen at one value. The line says why.
	- *unverified*: the running boot was inconclusive, may have been missed, or
	  has no verdict yet. Or the store cannot be written.
	- *off*
	- *learning*: there is no final model yet.
	- *verified*: the running boot was nominal, a live sensor has watched the
	  device ever since, and no alarm is open.

	With *--json*, *alarms* is how many are open, *cause* has the *boot*, *boot_time*
	and *reason* that make it anomalous, and *ack* has the *user*, *time* and *note* of
	the last *bpv ack*. A device may have a *type*, and the *next_firmware* of an update.

	"training failed" means that there are enough boots and no model of them; the
	last *model.failed* event says why. "coarse model", or *coarse* with *--json*, means
	that the model sees only gross changes.

	If the line adds "sampled too slowly for warm reboots", the device may have
	rebooted unseen; see *sensor.slow* in *bpv-events*(7). "only power cycles are
	checked" means that the model cannot find warm reboots at all; the notes of its
	training say why.

*bpv history* [_DEVICE_] [*--events* | *--changes*] [*--limit* _N_] [*--since* _WHEN_] [*--until* _WHEN_]
	The newest 20 boots, or events of every kind, or operators' changes and refused
	orders. A limit
	of 0 gives all, and is the default for a period. A boot that was accepted, or
	whose alarm was closed, has a *review*: the *user*, *action*, *time* and *note*.

	_WHEN_ is a local date (_2027-01-31_), a date and time (_'2027-01-31 08:00'_, or
	ISO 8601 with a zone), or a time ago (_7d_). *--until* a date includes that day.

*bpv rollout* _TYPE_
	The devices of that type, counted by state, firmware and the firmware that they
	await, trouble first. Each line names up to three; *--json* lists all in *devices*.

*bpv show* _BOOT_ [*--report* _FILE.html_]
	The verdict and the findings as they were given, and a picture of the boot over
	its model.

*bpv models* _DEVICE_
	Every model that the device has had. A star marks the one in use.

*bpv export* [*-o*, *--output* _FOLDER_] _BOOT_...++
*bpv export --model* _DEVICE_ [_NUMBER_] *-o* _FILE_
	Save boots or a model for the commands of *bpv*(1). No sample is rounded, and no
	boot's file is overwritten. Each boot gives:

	- _boot-ID.csv_, its samples;
	- _boot-ID.json_, its final event and any *review*, with *model_about* and *model_file*;
	- _model-CHECKSUM.model_, the model that judged it, if one did;
	- _boot-ID.sha256_, for *sha256sum -c* on those.

*bpv report* [_DEVICE_] [*--since* _WHEN_] [*--until* _WHEN_] [*-o*, *--output* _FILE_]
	Write a page (_report.html_) about a period, the worst device first. The period
	runs by default from each device's first event until now. *--json* prints an object
	for each device, and writes a page only with *-o*. Besides *gateway*, *device*, *since*
	and *until* it has:

	- *boots*, each with its *boot*, *boot_time*, *outcome*, *message*, *model* and *review*;
	- *alarms*, the anomalous boots of the period and earlier ones that were still
	  open. *unclosed_alarms* counts those that have no review yet;
	- *watched_share*, from 0 to 1, and the *unwatched* spans: *from*, *to* and *cause*.

	A device is unwatched before it is added and after it is removed, while its gateway
	is down or its sensor silent, and whenever _device.unwatched_ says so. At a hub, the time
	since a silent gateway's last heartbeat counts as unwatched until it returns.

# SWITCHING POWER

*bpv enrol* _DEVICE_ *--on* _COMMAND_ *--off* _COMMAND_ [*--boot-time* _S_] [*--count* _N_]
	Switch the device off and on until it has a model, or an update has one, or
	for _N_ boots. You vouch for these boots, so the provisional model does not
	judge them. Each lasts the whole window, which is *max_length* for the first
	four, unless *--boot-time* says when it is surely over.

*bpv reboot* _DEVICE_ *--on* _COMMAND_ *--off* _COMMAND_
	Switch it off and on once. The exit status is the verdict.

The commands run in _/bin/sh_ as you, with $BPV_DEVICE set, for at most 60 s each.
After an error or Ctrl-C the device is switched on. *--off-time* _S_ is how long it
stays off (5). *--timeout* _S_ is how long to wait for a boot (the window and 30 s).

# CLOSING AN ALARM

Each anomalous boot opens an alarm, also while the device is learning. Later boots,
a restart and a new model leave it open. *accept* and *rebase* close that of their boot.

*bpv ack* _DEVICE_ [_BOOT_...] [*--note* _TEXT_]
	Close the alarms of those boots, or all, without calling the boots good. A device that
	still runs such a boot stays anomalous until a good one. A note is one line of
	up to 511 bytes. With no open alarm, nothing changes.

	At a hub, with *--gateway* and without *--key*, it closes the alarms that the hub
	holds for a gateway of release 0.1.0; see *bpv-hub*(8).

# CHANGING A MODEL

*bpv accept* _DEVICE_ _BOOT_... [*--mode* _NAME_] [*--force*]
	Take flagged boots or candidates as good, and retrain. Without *--force* it
	refuses a boot of retired firmware, a hang, and a start with no boot.

*bpv split* _DEVICE_ _MODE_ _BOOT_...
	Move training boots into a mode of that name, and retrain.

*bpv retrain* _DEVICE_ [*--without* _BOOT_]... [*--merge*] [*--dated-modes*]
	Train again: without a boot, without the modes that you named, or with
	modes that split by date, which look like a change of firmware.

*bpv rebase* _DEVICE_ _BOOT_
	After a change of power supply or sensor, move the model to the gain and
	offset of one good boot. A boot that differs in more than that is refused.

*bpv import* _DEVICE_ *-m*, *--model* _FILE_++
*bpv import* _DEVICE_ [*--log* _FILE_ [*--log-edge* _TIME_]] _RECORDING_...
	Replace the model with one from *bpv train*, or with one trained on recordings,
	which are read with the options of *bpv*(1). Another unit than the sensor's is refused,
	and so are recordings of retired firmware. Once the device has retired one, so is
	a model that names no firmware.
	A model's file holds no boots, so *split* and *retrain* need recordings. *accept*
	and *rebase* do only if its detector is not _staged_.

	A model of another unit must be from *bpv train --type*. The device takes the
	name of its firmware, which must not be retired. A model that names another type
	than the device's is refused. After *boots* nominal cold boots, a boot must also pass a
	model of those.

	*--log* names the places of findings, as for *bpv train*. A model that is trained
	in another's place keeps that one's names, if one of its boots passes as the logged
	kind. New firmware needs a new log, and so does *bpv relearn*.

*bpv relearn* _DEVICE_
	Set the model aside, and find the threshold and learn anew. You vouch for
	the next boots, except that one of a retired firmware is never learned: once
	its grace is over, it raises *boot.rollback*. To go back to that firmware, use
	*bpv revert* with its model's number.

*bpv revert* _DEVICE_ [_NUMBER_]
	Go back to that model, or to the last full one before the last change, and say
	what that undoes. Only with a _NUMBER_ does it make retired firmware valid again.
	A device that still runs a boot whose acceptance is undone is anomalous again.

# UPDATING FIRMWARE

*bpv update* _DEVICE_ *-m*, *--model* _FILE_ [*--from* _NAME_] [*--deadline* _TIME_]
	Plan an update with a release: a model from *bpv train --type --firmware*. Both
	models judge each boot, cold or warm, and none is learned as the new firmware.

	- A boot that passes the old model is nominal, and the plan stays. If it passes
	  the new one too, the message says so, and *bpv confirm* settles it.
	- One that passes only the new is nominal, and retires the old firmware.
	- One that matches the new until its late loads is inconclusive. *bpv accept*
	  adopts it, and retires the old firmware.
	- One that matches neither is anomalous.

	An earlier *bpv rebase* of an imported model applies to the release too. This is
	also the way back to retired firmware.

*bpv update* _DEVICE_ _FIRMWARE_ [*--from* _NAME_] [*--deadline* _TIME_]
	Plan an update without a model; *--from* names the present firmware. Its boots stay nominal.
	Others are inconclusive, raise no early alarm, and are learned as _FIRMWARE_.
	Once that has its model, a boot of neither is anomalous.

After the deadline (7d, at most a year) either plan lapses, even if the clock was set
back. Run the command again to move the deadline.

*bpv confirm* _DEVICE_ [*--grace* _TIME_] [*--firmware* _NAME_]
	Put the new model in use; a learned one needs four boots. The old firmware's
	boots are then a named rollback, once the grace is over. The last eight
	firmwares are known by name. If the two cannot be told apart, it says so.

*bpv cancel* _DEVICE_ [*--firmware* _NAME_]
	Give up the plan. With *--firmware*, this and *confirm* refuse a plan for any other.

# SIGNED ORDERS

With *--key*, the commands *import --model*, *update --model*, *confirm*, *cancel*, *ack*
and *accept* sign an order and hand it to a hub. A gateway carries it out if the key is
that of an *[operator]* in its *bpvd.conf*(5). The command then waits up to 30 s for the
gateways that are there, and prints what *bpv orders* would.

*--key* _FILE_
	A private key from *openssl genpkey -algorithm ed25519*. A passphrase is asked
	for at the terminal. Keep the key, and run *bpv*, away from the hub.

*--type* _NAME_
	In place of _DEVICE_: each device whose section has that *type*. Add *--gateway*
	for those of one gateway. An order for a _DEVICE_ needs *--gateway*.

*--expires* _TIME_
	The order holds so long (7d, at most a year), and never beyond its *--deadline*.
	That and *--grace* count from the signature.

*--yes*
	*ack* and *accept* list their boots and ask before they sign; this skips the question.
	Without a _BOOT_, *ack* lists the open alarms, and *accept* each device's last boot if
	it is inconclusive only for its late loads. The order is for the listed boots alone.

*confirm* and *cancel* need *--firmware*. A device takes an order once, and none that was
signed before the last one that it took. A gateway refuses one that was signed before it
first ran with its store, or over 10 minutes ahead of its clock. After 20 orders that it
refused as a whole, it takes one in 10 minutes. An order has at most 4 MiB, compressed.

*bpv orders* [_ORDER_] [*--limit* _N_]
	The newest 20 orders, and for how many devices each is *done*, *refused*, *waiting*
	or *expired*. With an _ORDER_, also each device that is not done, and why: the
	*exceptions*.

# THE GATEWAY

*bpv reload*
	Have *bpvd* read *bpvd.conf*(5) again. One with a mistake changes nothing.

*bpv alert test*, *bpv alert status*
	Send an alert to every destination by the real path, or show which ones
	fail or have events set aside. The exit status is then 2. See
	*bpv-outputs.conf*(5).

*bpv alert refused*|*resend*|*discard* [_DESTINATION_]
	List the events that are set aside, with the receivers' answers and up to 1,000
	for a destination; send them again; or give them up. They stay in the history.

*bpv forget* _GATEWAY_
	At a hub, take a gateway that is gone for good off the status. Its history stays.

# EXIT STATUS

0 on success and 2 on an error. *reboot* gives 1 for an anomalous boot, and 3 for
an inconclusive one or one that only a provisional model passed. *enrol* gives 1
if a boot is a rollback. An order, and *orders* with one, give 2 if it was refused or
has expired for any device, and otherwise 3 while any waits.

# SEE ALSO

*bpv*(1), *bpvd*(8), *bpvd.conf*(5), *bpv-events*(7)
