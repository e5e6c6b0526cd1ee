# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Times what a user of a gateway or a hub waits for, as each of their sizes grows tenfold."""
import shutil
import tempfile
import time
from pathlib import Path
from typing import Callable, NamedTuple

from servers import Fleet, Gateway, Hub, Server, Site
from timing import FACTOR, LEAST_RUNS, MOST_GROWTH, print_head, print_row, spell

Step = Callable[[], object]
USUAL_SITE, USUAL_FLEET = Site(), Fleet()
SITES = {
    "Usual": USUAL_SITE,
    "60 devices": Site(devices=FACTOR * USUAL_SITE.devices),
    "A year": Site(hours=FACTOR * USUAL_SITE.hours),
    "10 kS/s": Site(rate_hz=FACTOR * USUAL_SITE.rate_hz),
    "Boots of 120 s": Site(profile="server"),
    "100 boots": Site(boots=FACTOR * USUAL_SITE.boots),
}
FLEETS = {
    "Usual": USUAL_FLEET,
    "200 gateways": Fleet(gateways=FACTOR * USUAL_FLEET.gateways),
    "A year": Fleet(days=FACTOR * USUAL_FLEET.days),
}
# Far more than tenfold, so its growth is not marked.
LARGEST = "6,250 gateways, a day"
LARGEST_FLEET = Fleet(gateways=6250, days=1)


class Case(NamedTuple):
    name: str
    work: Step
    before: Step = lambda: None
    after: Step = lambda: None

    def least_s(self) -> float:
        times = []
        for _ in range(LEAST_RUNS):
            self.before()
            start = time.perf_counter()
            self.work()
            times.append(time.perf_counter() - start)
            self.after()
        return min(times)


def reading_cases(server: Server, boot: str) -> list[Case]:
    """What a gateway and a hub both offer."""
    def command(name: str, *arguments: object) -> Case:
        return Case(f"`{name}`", lambda: server.bpv(*arguments),
                    after=lambda: shutil.rmtree(out, ignore_errors=True))

    def page(name: str, path: str) -> Case:
        return Case(name, lambda: server.fetch(path))

    out = server.folder / "out"
    device = ("d0", "--gateway", "g0")
    return [
        Case("start", server.start, before=server.stop),
        command("status", "status"),
        command("history", "history"),
        command("history --limit 0 DEVICE", "history", "--limit", 0, *device),
        command("report DEVICE", "report", *device, "-o", server.folder / "report.html"),
        command("show --report", "show", boot, "--report", server.folder / "boot.html"),
        command("export", "export", boot, "-o", out),
        page("the front page", "/"),
        page("a device's page", "/device?gateway=g0&device=d0"),
        page("`/metrics`", "/metrics"),
    ]


def gateway_cases(gateway: Gateway) -> list[Case]:
    def revert() -> None:
        gateway.bpv("revert", "d0", gateway.model)

    def change(name: str, *arguments: object, before: Step = lambda: None) -> Case:
        return Case(f"`{name}`", lambda: gateway.bpv(name, "d0", *arguments), before, revert)

    def install() -> None:
        gateway.bpv("update", "d0", "new", "--from", "old")
        for file in gateway.updated:
            gateway.play(file)

    return [
        *reading_cases(gateway, gateway.boot),
        Case("from a recording to its stored verdict", lambda: gateway.play(gateway.good[0])),
        change("import", *gateway.good),
        change("accept", gateway.boot),
        change("retrain"),
        change("confirm", before=install),
    ]


def hub_cases(hub: Hub) -> list[Case]:
    return [
        *reading_cases(hub, hub.boot),
        Case("a search", lambda: hub.fetch("/?search=g19+d15")),
    ]


def measure(server: Gateway | Hub) -> dict[str, float]:
    try:
        server.prepare()
        cases = gateway_cases(server) if isinstance(server, Gateway) else hub_cases(server)
        return {case.name: case.least_s() for case in cases}
    finally:
        server.stop()


def print_table(subject: str, columns: dict[str, dict[str, float]]) -> None:
    print_head(subject, *columns)
    for name, usual_s in columns["Usual"].items():
        print_row(name, *(
            spell(times[name])
            + (", too fast" if title != LARGEST and times[name] > MOST_GROWTH * usual_s else "")
            for title, times in columns.items()))


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="bpv-bench-") as name:
        folder = Path(name)
        gateways = {title: Gateway(folder / f"gateway{number}", site)
                    for number, (title, site) in enumerate(SITES.items())}
        print_table("A gateway", {title: measure(gateway) for title, gateway in gateways.items()})
        fleets = {**FLEETS, LARGEST: LARGEST_FLEET}
        print_table("A hub", {title: measure(Hub(folder / f"hub{number}", fleet, gateways["Usual"]))
                              for number, (title, fleet) in enumerate(fleets.items())})


if __name__ == "__main__":
    main()
