# SPDX-License-Identifier: GPL-2.0 OR MIT
"""A real bpvd on the replay source and a real hub, on loopback, with a history of any length."""
import functools
import http.client
import os
import select
import socket
import sqlite3
import subprocess
import time
from pathlib import Path
from typing import Callable, NamedTuple

from timing import run

TOKEN = "a-token-for-the-benchmark"
POLL_S = 0.0002
PATIENCE_S = 120
FLEET_DEVICES = 16
# SQL: a table n of the numbers from 0 to one less than the first parameter.
NUMBERS = "WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT ?1) "


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def accepts(port: int) -> bool:
    with socket.socket() as client:
        return not client.connect_ex(("127.0.0.1", port))


def wait_until(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not holds():
        if time.monotonic() > deadline:
            raise SystemExit("a server did not get ready")
        time.sleep(POLL_S)


class Server:
    def __init__(self, program: str, folder: Path, section: str, *lines: str) -> None:
        folder.mkdir()
        self.folder, self.program, self.port = folder, program, free_port()
        (folder / "conf").write_text("\n".join((
            "[web]", f"listen = 127.0.0.1:{self.port}", f"token = {TOKEN}",
            section, "store = store.db", "socket = control", *lines)))
        self.process: subprocess.Popen[bytes] | None = None

    @functools.cached_property
    def store(self) -> sqlite3.Connection:
        """Only after the first start: to its server, an empty file is a damaged store."""
        store = sqlite3.connect(self.folder / "store.db", isolation_level=None)
        store.execute("PRAGMA cache_size = -100000")
        return store

    def start(self) -> None:
        """Returns when the server tells that it is ready, as it would tell systemd."""
        path = self.folder / "notify"
        path.unlink(missing_ok=True)
        log = self.folder / "log"
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify, log.open("w") as errors:
            notify.bind(str(path))
            self.process = subprocess.Popen(
                (self.program, "-c", "conf"), cwd=self.folder, stderr=errors,
                env={**os.environ, "NOTIFY_SOCKET": str(path)})
            while not select.select([notify], [], [], 1)[0] or notify.recv(100) != b"READY=1":
                if self.process.poll() is not None:
                    raise SystemExit(f"{self.program} did not start: {log.read_text()}")

    def stop(self) -> None:
        if self.process:
            self.process.terminate()
            self.process.wait()

    def skip_backlog(self) -> None:
        """Without its place, the journal begins after the events that are there."""
        self.store.execute("DELETE FROM vals WHERE key LIKE 'outbox %'")
        self.store.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def bpv(self, *arguments: object) -> str:
        return run("bpv", *arguments, "--socket", self.folder / "control")

    def fetch(self, path: str) -> str:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"})
        reply = connection.getresponse()
        body = reply.read()
        connection.close()
        if reply.status != http.HTTPStatus.OK:
            raise SystemExit(f"{path}: {body.decode()}")
        return body.decode()


class Site(NamedTuple):
    devices: int = 6
    hours: int = 876  # each device boots once an hour
    rate_hz: int = 1000
    profile: str = "sbc"
    boots: int = 10


class Gateway(Server):
    """Its device d0 plays recordings. The others have the same model, and a like history."""

    def __init__(self, folder: Path, site: Site) -> None:
        lines = ["name = g0"]
        for number in range(site.devices):
            lines += [f"[device d{number}]", f"replay = {'idle' if number else 'in'}",
                      f"boots = {site.boots}", "loop_boots = 0", "early_alarm = no"]
        super().__init__("bpvd", folder, "[gateway]", *lines)
        self.site, self.played = site, 0
        for name in ("in", "idle"):
            (folder / name).mkdir()
        self.good = self.simulate("good", site.boots, "boot")
        self.updated = self.simulate("updated", 4, "boot:replaced,variant=1")
        self.model_file = folder / "model"
        self.boot = ""
        self.model = 0

    def simulate(self, name: str, count: int, step: str) -> list[Path]:
        (self.folder / name).mkdir()
        run("bpv-sim", "--profile", self.site.profile, "--rate", self.site.rate_hz,
            "--count", count, "--output", self.folder / name / "boot.wav", step)
        return sorted((self.folder / name).iterdir())

    def play(self, file: Path) -> str:
        """Returns the boot's id once its verdict is stored."""
        seq, = self.store.execute("SELECT max(seq) FROM events").fetchone()
        self.played += 1
        os.link(file, self.folder / "arriving")
        os.rename(self.folder / "arriving", self.folder / "in" / f"{self.played}.wav")
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            for boot, in self.store.execute(
                    "SELECT final_of FROM events WHERE seq > ? AND +final_of NOT NULL",
                    (seq,)).fetchall():
                return str(boot)
            time.sleep(POLL_S)
        raise SystemExit(f"{file}: no verdict")

    def prepare(self) -> None:
        self.start()
        self.bpv("import", "d0", *self.good)
        self.model, = self.store.execute("SELECT max(number) FROM models").fetchone()
        self.bpv("export", "--model", "d0", "-o", self.model_file)
        for number in range(1, self.site.devices):
            self.bpv("import", f"d{number}", "--model", self.model_file)
        self.boot = self.play(self.good[0])
        self.stop()
        # Each boot has two events: the device goes off, and the verdict.
        self.store.execute(
            NUMBERS + """INSERT INTO events SELECT NULL, i, gateway, 'd' || (i / 2 % ?2),
                iif(i % 2, code, 'device.off'), iif(i % 2, 'x' || i, NULL), json
                FROM n, (SELECT * FROM events WHERE final_of = ?3)""",
            (2 * self.site.devices * self.site.hours, self.site.devices, self.boot))
        self.skip_backlog()
        self.start()


class Fleet(NamedTuple):
    gateways: int = 20
    days: int = 36  # each device boots once a day


class Hub(Server):
    """Its broker carries nothing. Its gateways are copies of one."""

    def __init__(self, folder: Path, fleet: Fleet, source: Gateway) -> None:
        self.broker_port = free_port()
        super().__init__("bpv-hub", folder, "[hub]", "silent_after = 1d",
                         f"broker = mqtt://127.0.0.1:{self.broker_port}")
        self.fleet, self.source, self.boot = fleet, source, source.boot
        self.broker: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Returns when the hub has its broker."""
        self.broker = subprocess.Popen(("mosquitto", "-p", str(self.broker_port)),
                                       stderr=subprocess.DEVNULL)
        wait_until(lambda: accepts(self.broker_port))
        super().start()
        wait_until(lambda: "has no broker" not in self.fetch("/gateways"))

    def stop(self) -> None:
        super().stop()
        if self.broker:
            self.broker.terminate()
            self.broker.wait()

    def prepare(self) -> None:
        devices = self.fleet.gateways * FLEET_DEVICES
        names = f"'g' || (i % {devices} / {FLEET_DEVICES}), 'd' || (i % {FLEET_DEVICES})"
        self.start()
        self.stop()
        self.store.execute("ATTACH ? AS source", (str(self.source.folder / "store.db"),))
        for table in ("boots", "samples", "models"):
            self.store.execute(f"INSERT INTO main.{table} SELECT * FROM source.{table}")
        self.store.execute("INSERT INTO events SELECT * FROM source.events WHERE final_of = ?",
                           (self.boot,))
        self.store.execute(
            NUMBERS + f"""INSERT INTO events SELECT NULL, i, {names}, code, 'x' || i, json
                FROM n, (SELECT * FROM source.events WHERE final_of = ?2)""",
            (devices * self.fleet.days, self.boot))
        self.store.execute(
            NUMBERS + f"""INSERT INTO statuses SELECT {names}, rank, json
                FROM n, (SELECT * FROM source.statuses WHERE device = 'd0')""", (devices,))
        self.store.execute("DETACH source")
        self.skip_backlog()
        self.start()
