# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The good firmware, and the changes that are made to it."""
from dataclasses import dataclass


@dataclass(frozen=True)
class Edit:
    """Replaces a text in a file under guest/."""
    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Firmware:
    name: str
    description: str
    loader_release: str = "bookworm"
    busybox_release: str = "bookworm"
    kernel: int = -1  # among the archive's, oldest first
    edit: Edit | None = None


SERVICES = "etc/services.sh"
GOOD = Firmware("good", "nothing")
CHANGES = [
    Firmware("loader", "U-Boot from Debian 13 in place of 12's", loader_release="trixie"),
    Firmware("no-check", "U-Boot does not check its images' hashes",
             edit=Edit("u-boot.env", "verify=yes", "verify=no")),
    Firmware("rollback", "the kernel's previous release", kernel=-2),
    Firmware("old-kernel", "the oldest 6.1 kernel in the archive", kernel=0),
    Firmware("no-apparmor", "`apparmor=0` on the kernel's command line",
             edit=Edit("u-boot.env", "root=/dev/vda", "root=/dev/vda apparmor=0")),
    Firmware("busybox", "BusyBox from Debian 13 in place of 12's", busybox_release="trixie"),
    Firmware("no-logging", "syslogd and klogd are not started",
             edit=Edit(SERVICES, "start syslogd\nstart klogd\n", "")),
    Firmware("backdoor", "one more listener, started among the services",
             edit=Edit(SERVICES, "wait\n", "httpd -p 127.0.0.1:8081 -h /var/www &\nwait\n")),
    Firmware("setting", "another DNS server's address, and no other code",
             edit=Edit(SERVICES, "192.0.2.1", "192.0.2.2")),
]
