bpv-hub(8)

; SPDX-License-Identifier: GPL-2.0 OR MIT

# NAME

bpv-hub - collect the events and boots of many gateways

# SYNOPSIS

*bpv-hub* [*-c* _FILE_] [*--check*]

# DESCRIPTION

*bpv-hub* subscribes to an MQTT broker, stores what gateways send, and
acknowledges each message once it is on disk. It offers the whole fleet's status,
history, reports, export, alerts, pages and metrics. It needs no kernel module and
no privilege. It passes on the signed orders of *bpv-devices*(1) until they are answered
or expire, and can change nothing on a gateway by itself.

Point *bpv*(1) at it with *--socket* or *BPV_SOCKET*, and choose among devices of
one name with *--gateway*.

A gateway that sends nothing for *silent_after* raises _gateway.silent_. Its
devices then show as silent, unless they are anomalous. They do so at once when the
gateway says that it stops, and after a start of the hub if it was last heard longer ago
than that. While the hub has no broker or cannot write its store, no device shows as
verified.

A gateway with a new or restored store raises _gateway.new_store_, and gives old numbers
to new models. The hub keeps both. Each boot's report uses the model that judged it, and
*bpv export --model* gives the newest of a number.

A gateway of release 0.1.0 forgets an alarm at the next good boot. The hub holds it
open, also after that gateway's upgrade, until the gateway accepts the boot or
*bpv ack --gateway* closes it at the hub. Such a gateway takes no orders.

To change the configuration, restart the hub. Gateways keep whatever it has not
acknowledged.

# OPTIONS

*-c*, *--config* _FILE_
	Read _FILE_ in place of /etc/bpv/bpv-hub.conf.

*--check*
	Check the configuration, print it without its secrets, and exit.

*--version*
	Print the version.

# CONFIGURATION

The file has one section [hub], and any of the sections in
*bpv-outputs.conf*(5) but [fleet].

*broker*
	Required: mqtts://HOST[:PORT], mqtt://HOST[:PORT], or a list of a
	cluster's nodes.

*username*, *password*, *password_file*, *ca_file*, *cert_file*, *key_file*, *allow_plaintext*
	See *bpv-outputs.conf*(5).

*sites*
	The sites that this hub takes, with spaces or commas between. The default
	is all. Give each site to one hub only: a gateway moves on at the first
	acknowledgement.

*name*
	The "gateway" of the hub's own events. The default is hub. Messages from
	a gateway of this name are ignored.

*silent_after*
	The default is 5min. A gateway with a slower heartbeat gets three of its
	own intervals.

*store*
	The default is /var/lib/bpv-hub/store.db.

*store_size*
	Above this, the samples of old boots are dropped, nominal ones first.
	Events, models and training boots are kept. The default is 20G.

*gateway_size*
	Each gateway's quota in the store. The default is a tenth of *store_size*.
	Above it, that gateway's samples are dropped, training boots last. If its
	events and models alone exceed it, its messages wait at the gateway, and it
	raises _gateway.refused_ and then _gateway.silent_. Raise it, and they arrive.

*socket*, *group*
	The control socket, and the group that may use it besides root. The
	defaults are /run/bpv-hub/control and bpv.

# LIMITS

[[ *What*
:] *As sent*
:] *Unpacked*
|  A message of events
:  256 KiB
:  1 MiB
|  A boot's samples
:  32 MiB
:  64 MiB
|  A model
:  32 MiB
:  8 MiB

An event other than a heartbeat has at most 64 KiB. What is larger or malformed
is refused and raises _gateway.refused_. While a gateway keeps at it, the pause
between these alerts doubles from a minute to a day. The gateway logs the refusal
and goes on to its next item. A message of a newer version is not refused: it waits
at the gateway until the hub is upgraded.

# EXIT STATUS

0 after SIGTERM or SIGINT, and 2 on an error.

# FILES

/usr/share/bpv/brokers/
	Configurations for mosquitto and for a NATS cluster.

# SEE ALSO

*bpv-devices*(1), *bpv-outputs.conf*(5), *bpv-events*(7), *bpvd*(8)
