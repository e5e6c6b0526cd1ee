bpv-outputs.conf(5)

; SPDX-License-Identifier: GPL-2.0 OR MIT

# NAME

bpv-outputs.conf - where bpvd and bpv-hub send their events

# DESCRIPTION

These sections go in the configuration file of *bpvd*(8) or *bpv-hub*(8).
Without them, events go only to the log and, from bpvd, to netlink.

Each destination reads the stored events at its own pace. It gets them in order
and at least once; a repeat has the same _id_. A failed attempt is retried after
a pause that grows from half a second to 30 seconds. A new destination begins
with the events that follow its first start. It is known by its section's name,
so a renamed one is new.

# COMMON SETTINGS

*severity* = info|warning|critical
	For [journal], [webhook] and [mqtt]: pass over events below this. The
	default is info, which includes heartbeats, unless a template has its own.
	A test alert always passes.

These serve [webhook], [mqtt], [fleet] and the hub's [hub]:

*username*, *password*, *password_file*
	What to log in with. A password is given in place, or as a file of one
	line. Files are read at the start and at each reload.

*ca_file*
	Trust these authorities in place of the system's. The server's
	certificate and name are always checked.

*cert_file*, *key_file*
	A client certificate and its key, which has no passphrase.

*allow_plaintext* = yes|no
	Allow http:// or mqtt:// beyond loopback. The default is no.

Passwords, tokens, URLs, headers and commands never appear in logs, in the status
or in the output of *--check*. Errors name only the host and port. A receiver's
answer is quoted up to 300 characters, without the password, the token, and any
part of the URL or a header that is 8 characters or longer.

# [webhook NAME]

Posts each event, as one JSON object or through a template. Only a 2xx answer
counts as delivery, and redirects are not followed. *https_proxy* and its like
apply, except to loopback.

The answers 400, 409, 413, 415, 422 and 431 refuse an event for good. It is set
aside and raises _output.refused_, and the next is sent. What is set aside is
tried again at each start and reload, and by *bpv alert resend*, whenever nothing
else waits. After any other answer, all events wait. An answer with Retry-After
is never for good, and its pause is kept for up to a day, or until a reload.

*url*
	Required: https://HOST/PATH.

*token*, *token_file*
	Sent as "Authorization: Bearer". Use *username* for basic authentication.
	A template or a header that has {{token}} gets it instead.

*template* = alertmanager|ntfy|ocsf|pagerduty|slack|teams
	Post what that receiver takes. The default *severity* is then warning, or
	critical for pagerduty, whose *token* is the integration key.

*template_file*
	A template of your own; see *bpv-template*(5).

*header.*_NAME_
	Adds a header, or replaces the template's. Its value may have {{fields}}.
	Each \_ in the name is sent as -.

*timeout*
	For each attempt. The default is 10s.

# [mqtt NAME]

Publishes each event as one JSON object, with MQTT 3.1.1 and QoS 1. The broker's
confirmation counts as delivery. A broker confirms even a message that its
access rules discard, so check once with a subscriber.

*broker*
	Required: mqtts://HOST[:PORT] or mqtt://HOST[:PORT]. Up to 8 nodes of a
	cluster may be listed, with spaces or commas between.

*topic*
	The default is bpv/events.

# [command NAME]

Runs a command when a boot is found anomalous: at the early alarm if there is
one, and once for each boot. There is none by default. Commands for different
boots run side by side, up to 64.

The event is on standard input as one line of JSON. *BPV_GATEWAY*, *BPV_DEVICE*,
*BPV_BOOT* and *BPV_CODE* are in the environment; quote them. A command that
fails or runs out of time raises _command.failed_ and is not tried again. It
does not run for a test alert, or if the device has had a nominal boot since.

*run*
	Required: a command for /bin/sh. It runs as the daemon's user, within the
	daemon's systemd sandbox.

*timeout*
	Then its process group gets SIGTERM, and a second later SIGKILL. The
	default is 10s.

*max_age*
	A boot that began longer ago than this, as after an outage, raises
	_command.failed_ in place of the command. The default is 10min.

# [journal]

Under systemd, each event but the heartbeat is a journal entry with the fields
BPV_ID, BPV_TIME, BPV_GATEWAY, BPV_DEVICE, BPV_CODE, BPV_SEVERITY, BPV_BOOT,
BPV_FINAL, BPV_VERDICT, BPV_SCORE, BPV_MODE and BPV_REASON, where it has them.
BPV_EVENT holds all of its JSON. Elsewhere it is a line on standard error.

*syslog* = yes|no
	Send the lines to syslog, with the facility daemon, in place of either. The
	default is no, or yes in a build without systemd.

# [alerts]

*report_failure_after*
	A destination that has failed for this long raises _output.failed_, and
	later _output.restored_. The default is 1min.

*page_url*
	Where people reach the status page, such as a reverse proxy, or the hub if
	the gateway's *name* is its *username* there.
	Each event's _link_ starts with it. The default is the address of [web];
	without either there are no links. A hub gives events its own links.

# [web]

Serves the read-only status page at / and Prometheus metrics at /metrics. Both
need the token: as a bearer token, or in a browser as the password with any user
name. If the address cannot be had, that raises _output.failed_, and the daemon
carries on and tries again.

*token*, *token_file*
	Required: at least 16 characters.

*listen*
	A numeric address and a port. The default is 127.0.0.1:9712.

*allow_plaintext* = yes|no
	The page has no TLS of its own. Put a reverse proxy before it, or set this
	to listen beyond loopback. The default is no.

# [fleet]

For bpvd only. Sends all events, boots and models to *bpv-hub*(8), from the
first in the store, and repeats each until the hub has stored it.

*broker*
	Required: as for [mqtt].

*username*
	Required. It is also the gateway's name at the hub: 1 to 63 letters,
	digits, - and \_.

*site*
	Decides which hub takes the gateway. The default is "default".

# EXAMPLE

```
[webhook pager]
url = https://events.pagerduty.com/v2/enqueue
template = pagerduty
token_file = /etc/bpv/pager.token

[command]
run = /usr/local/bin/close-port "$BPV_DEVICE"

[web]
token_file = /etc/bpv/web.token
```

# SEE ALSO

*bpvd.conf*(5), *bpv-template*(5), *bpv-events*(7), *bpv-hub*(8)
