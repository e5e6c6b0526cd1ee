bpv-template(5)

; SPDX-License-Identifier: GPL-2.0 OR MIT

# NAME

bpv-template - what a webhook posts for an event

# DESCRIPTION

A template is a JSON file of up to 16 KiB, named by *template_file* in
*bpv-outputs.conf*(5). It is checked at the start, at a reload and by *--check*.
Those that come with bpv are in _share/bpv/templates_, to be copied.

```
{"text": "{{title}}: {{message|500}}", "score": "{{score}}"}
```

Each *{{*_field_*}}* is in a string, and its value is always escaped. A string that
is one field and no more takes the field's type, so the score above is a number.
If the event lacks that field, the member or element is left out. Within a longer
string, a missing field is empty, and an object or array is its JSON. If the
whole body is left out, nothing is posted.

# FIELDS

A dot leads into an object or an array: *labels.owner*, *findings.0.text*.

*id*, *time*, *gateway*, *device*, *code*, *severity*, *message*, *status*, *labels*,
*link*, *boot*, *boot_time*, *trigger*, *final*, *verdict*, *score*, *mode*, *reason*,
*findings*, *model*, *firmware*, *user* and *note* are as in *bpv-events*(7).

*event*
	All of the event, with its other fields.

*subject*, *title*
	"pump at north", and "Resolved: pump at north: boot.anomalous".

*time_ms*, *version*
	The time in Unix milliseconds, and bpv's version.

*token*
	The section's. It is then not sent as a bearer token.

*incident.id*
	32 hexadecimal digits, the same for all events of an incident.

*incident.action*
	_open_, _update_, _close_, or _notice_ for what no event closes.

*incident.code*, *incident.severity*, *incident.time*, *incident.labels*
	Those of the incident's first event.

# INCIDENTS

A boot's first _boot.anomalous_ or _boot.rollback_ opens one, its final event
updates it, and _alarm.closed_ closes it. _sensor.silent_ opens one that
_sensor.restored_ or _device.removed_ closes. _gateway.silent_ opens one that
_gateway.returned_ or *bpv forget* closes. The closing event is sent whatever its
severity. Notices with the same code, gateway, device and boot share an id.

# FILTERS

*{{message|*_N_*}}*
	At most _N_ bytes, ending in "..." if it was longer.

*{{labels|lines}}*
	An object as lines of "name: value".

*{{message|slack}}*
	With &, < and > escaped as Slack wants it, after any other filter.

# DIRECTIVES

These are keys of an object. Write *$$* for a key that does start with $.

*"$if": "*_field_*"*
	The object is left out if the field is missing or false.

*"$merge": "*_field_*"*
	Adds the members of the field. The template's own keys win.

*"$switch": "*_field_*"*
	The object stands for its member whose key is the field's value, or else
	for its *$default*, or else is left out.

To say more than the body, the file is an object of these:

*$body*
	The template of the body.

*$headers*
	An object of headers. Line breaks in a value become spaces, and an empty
	header is left out. *Content-Type* is application/json. If it is set to
	text/plain, a form, XML or HTML, the body is a string, and values are
	escaped for that type.

*$severity*
	The default for the section's *severity*.

*$repeat*
	Every so many seconds, from 1 to 86400, the last event of each open incident
	is sent again, for a receiver that may lose them. New events go first.

*$comment*
	Any text.

```
{
  "$headers": {
    "Content-Type": "application/x-www-form-urlencoded",
    "Urgency": {"$switch": "severity", "critical": "high"}
  },
  "$body": "key={{token}}&text={{title}}"
}
```

# SEE ALSO

*bpv-outputs.conf*(5), *bpv-events*(7)
