#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Checks that each folder includes only from those before it, and that no two structs or enums
that userspace sees share a tag. Run it at the top of the tree."""
import re
import sys
from collections.abc import Iterator
from pathlib import Path


def under(parent: str, names: str) -> list[Path]:
    return [Path(parent, name) for name in names.split()]


SHARED = [
    Path("kernel/capture"),
    *under("userspace/lib", "core signal input stages detect extract model report"),
    *under("userspace/service", "config event store control output web fleet"),
]
# Each list is one order. A file belongs to the deepest listed folder that holds it.
ORDERS = [
    under("kernel", "acces"),
    under("kernel", "ina2xx"),
    under("kernel", "capture adc netlink ."),
    SHARED + [Path("userspace/bpv")],
    SHARED + under("userspace/bpvd", "device training gateway source commands ."),
    SHARED + [Path("userspace/hub")],
    [Path("userspace/examples")],
]
FOLDERS = {folder for order in ORDERS for folder in order}
SEARCHED = under(".", "userspace/lib userspace/service kernel")
# These are only for their own folder. The second keeps all SQL in the store.
PRIVATE = {"private.h", "sql.h"}


def folder_of(file: Path) -> Path | None:
    return next((parent for parent in file.parents if parent in FOLDERS), None)


def includes(file: Path) -> Iterator[tuple[int, Path]]:
    for number, line in enumerate(file.read_text().splitlines(), 1):
        if name := re.match(r'#\s*include "(.*)"', line):
            paths = (folder / name[1] for folder in (*file.parents, *SEARCHED))
            if found := next((path for path in paths if path.is_file()), None):
                yield number, found.resolve().relative_to(Path.cwd())


def faults(file: Path) -> Iterator[str]:
    folder = folder_of(file)
    if folder is None:
        yield f"{file}: its folder has no place in {sys.argv[0]}"
        return
    order = next(order for order in ORDERS if folder in order)
    allowed = order[:order.index(folder) + 1]
    for number, header in includes(file):
        if folder_of(header) not in allowed:
            yield f"{file}:{number}: {folder} may not include {header}"
        elif header.name in PRIVATE and folder_of(header) != folder:
            yield f"{file}:{number}: {header} is private to its folder"


def repeated_tags(files: list[Path]) -> Iterator[str]:
    first: dict[str, Path] = {}
    for file in files:
        for tag in re.findall(r"^(?:struct|enum) (bpvd?_\w+) {", file.read_text(), re.MULTILINE):
            if first.setdefault(tag, file) != file:
                yield f"{file}: the tag {tag} is also defined in {first[tag]}"


def main() -> int:
    files = sorted(file for top in ("kernel", "userspace") for file in Path(top).rglob("*.[ch]"))
    found = [fault for file in files for fault in faults(file)]
    seen_by_userspace = [file for file in files if file.parts[0] == "userspace"]
    found += repeated_tags([*Path("include/uapi").rglob("*.h"), *seen_by_userspace])
    for fault in found:
        print(fault, file=sys.stderr)
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
