# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Usage: services.py PORT

Mocks of four hosted receivers on loopback, at /slack, /teams, /pagerduty and /ocsf. Each refuses
what its documentation rules out, and appends what it takes to NAME.jsonl. The sources:

- Slack: "Sending messages using incoming webhooks", and Block Kit's blocks and text object.
- Teams: "Create incoming webhooks", and the schema of Adaptive Cards 1.2.
- PagerDuty: the OpenAPI description of the Events API v2, and its limits.
- OCSF: the class Detection Finding, with the objects metadata, product and finding_info.
"""
import json
import re
import sys
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any, Callable

ROUTING_KEY = "0123456789abcdef0123456789abcdef"


class Refusal(Exception):
    pass


def require(condition: Any, complaint: str) -> None:
    if not condition:
        raise Refusal(complaint)


def is_text(value: Any, longest: int = sys.maxsize) -> bool:
    return isinstance(value, str) and 1 <= len(value) <= longest


def is_url(value: Any) -> bool:
    return is_text(value) and bool(re.fullmatch(r"https?://\S+", value))


def slack(message: Any) -> int:
    require(is_text(message.get("text")), "no_text")
    require(len(message.get("blocks", [])) <= 50, "invalid_blocks")
    for block in message.get("blocks", []):
        text = block["text"]
        longest, types = {
            "header": (150, ["plain_text"]),
            "section": (3000, ["plain_text", "mrkdwn"]),
        }[block["type"]]
        option = "emoji" if text["type"] == "plain_text" else "verbatim"
        require(is_text(text["text"], longest) and text["type"] in types, "invalid_blocks")
        require(set(text) <= {"type", "text", option}, "invalid_blocks")
    return 200


def teams(message: Any) -> int:
    require(len(json.dumps(message)) <= 28_000, "the message is too large")
    require(message["type"] == "message" and message["attachments"], "no attachments")
    for attachment in message["attachments"]:
        card = attachment["content"]
        require(attachment["contentType"] == "application/vnd.microsoft.card.adaptive", "no card")
        require(card["type"] == "AdaptiveCard" and float(card["version"]) >= 1.2, "an old card")
        require(is_url(card["$schema"]), "no schema")
        for element in card["body"]:
            require(element["type"] == "RichTextBlock", "an element that this mock lacks")
            for run in element["inlines"]:
                require(run["type"] == "TextRun" and is_text(run["text"]), "no text")
                require(run.get("color", "good") in ("good", "warning", "attention"), "color")
        for action in card.get("actions", []):
            require(action["type"] == "Action.OpenUrl" and is_url(action["url"]), "no URL")
    return 202


def pagerduty(event: Any) -> int:
    require(event["routing_key"] == ROUTING_KEY, "Invalid routing key")
    require(event["event_action"] in ("trigger", "acknowledge", "resolve"), "event_action")
    if event["event_action"] != "trigger" or "dedup_key" in event:
        require(is_text(event["dedup_key"], 255), "dedup_key")
    if event["event_action"] == "trigger":
        payload = event["payload"]
        require(is_text(payload["summary"], 1024) and is_text(payload["source"]), "payload")
        require(payload["severity"] in ("critical", "error", "warning", "info"), "severity")
        require(all(is_text(payload.get(key, "-")) for key in ("component", "group", "class")),
                "payload")
        require(isinstance(payload.get("custom_details", {}), dict), "custom_details")
        require(all(is_url(link["href"]) for link in event.get("links", [])), "links")
        datetime.fromisoformat(payload["timestamp"])
    return 202


def ocsf(finding: Any) -> int:
    product = finding["metadata"]["product"]
    require(finding["category_uid"] == 2 and finding["class_uid"] == 2004, "class_uid")
    require(finding["activity_id"] in (0, 1, 2, 3, 99), "activity_id")
    require(finding["type_uid"] == finding["class_uid"] * 100 + finding["activity_id"], "type_uid")
    require(finding["severity_id"] in (*range(7), 99), "severity_id")
    require(finding.get("status_id", 0) in (*range(5), 99), "status_id")
    require(isinstance(finding["time"], int) and 1e12 < finding["time"] < 1e13, "time is in ms")
    require(is_text(finding["metadata"]["version"]), "metadata.version")
    require(is_text(product["vendor_name"]) and is_text(product["name"]), "metadata.product")
    require(all(is_text(finding["finding_info"][key]) for key in ("uid", "title")), "finding_info")
    require(all(is_text(resource["name"]) for resource in finding["resources"]), "resources")
    return 200


SERVICES: dict[str, Callable[[Any], int]] = {
    check.__name__: check for check in (slack, teams, pagerduty, ocsf)
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        name = self.path.strip("/")
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            require(self.headers["Content-Type"] == "application/json", "invalid_payload")
            status, answer = SERVICES[name](json.loads(body)), b"ok"
            with open(f"{name}.jsonl", "ab") as taken:
                taken.write(body + b"\n")
        except (Refusal, KeyError, TypeError, ValueError) as fault:
            status, answer = 400, str(fault).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
