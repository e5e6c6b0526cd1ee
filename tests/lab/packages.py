# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Unpacks Debian's arm64 packages into the cache, once. Nothing is installed."""
import getpass
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

MIRROR = "http://deb.debian.org"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
SUITES = {"bookworm": ["debian bookworm", "debian-security bookworm-security"],
          "trixie": ["debian trixie"]}
KERNEL_PATTERN = r"^linux-image-6\.1\.0-[0-9]+-cloud-arm64$"


class Archive:
    """One release of Debian, with private package lists, which need no privilege."""

    def __init__(self, cache: Path, release: str) -> None:
        self.folder = cache / release
        self.sources = self.folder / "sources.list"
        (self.folder / "lists/partial").mkdir(parents=True, exist_ok=True)
        self.sources.write_text("".join(f"deb [signed-by={KEYRING}] {MIRROR}/{suite} main\n"
                                        for suite in SUITES[release]))
        # Once only, so that all boots in the cache are of the same packages.
        updated = self.folder / "updated"
        if not updated.exists():
            self.apt("apt-get", "update", "--error-on=any")
            updated.touch()

    def apt(self, *command: str, cwd: Path | None = None) -> str:
        settings = {"APT::Architecture": "arm64", "APT::Architectures": "arm64",
                    "Dir::Etc::SourceList": self.sources, "Dir::Etc::SourceParts": "/dev/null",
                    "Dir::State::Lists": self.folder / "lists", "Dir::State::status": "/dev/null",
                    "Dir::Cache": self.folder, "Dir::Cache::Archives": cwd or self.folder,
                    "APT::Sandbox::User": getpass.getuser(), "Acquire::Languages": "none",
                    "Acquire::Retries": 3, "Debug::NoLocking": 1}
        options = [f"-o{name}={value}" for name, value in settings.items()]
        return subprocess.check_output([*command, *options], cwd=cwd, text=True)

    def kernels(self) -> list[str]:
        """The packages of the release's own kernel series, oldest first."""
        found = self.apt("apt-cache", "search", "--names-only", KERNEL_PATTERN)
        return sorted((line.split()[0] for line in found.splitlines()),
                      key=lambda name: [int(number) for number in re.findall(r"\d+", name)])

    def unpack(self, *packages: str, dependencies: bool = False) -> Path:
        tree = self.folder / "+".join(packages)
        if tree.exists():
            return tree
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            downloads = Path(name)
            action = (["install", "-y", "--download-only", "--no-install-recommends"]
                      if dependencies else ["download"])
            self.apt("apt-get", *action, *packages, cwd=downloads)
            for package in sorted(downloads.glob("*.deb")):
                subprocess.run(["dpkg-deb", "-x", package, downloads / "tree"], check=True)
            shutil.move(downloads / "tree", tree)
        return tree
