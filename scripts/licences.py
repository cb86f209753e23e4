"""Collects the licences of all that a release links: licences.py TARGET CARGO_MESSAGES FOLDER"""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from pathlib import Path

PREFIXES = ("license", "licence", "copying", "copyright", "notice", "unlicense")
# Debian's places, then Red Hat's and SUSE's.
GLIBC_LICENCES = (
    "/usr/share/doc/libc6/copyright",
    "/usr/share/common-licenses/LGPL-2.1",
    "/usr/share/licenses/glibc/COPYING.LIB",
    "/usr/share/licenses/glibc/LICENSES",
)


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def crates(target: str) -> list[tuple[str, str, list[Path]]]:
    """Name, licence and licence files of each linked crate. The search finds those of vendored C too."""
    selection = ("--locked", "--features", "bundled")
    tree = output("cargo", "tree", *selection, "--target", target, "-e", "normal,no-proc-macro", "--prefix", "none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = output("cargo", "metadata", *selection, "--filter-platform", target, "--format-version", "1")
    found = []
    for package in json.loads(metadata)["packages"]:
        if package["source"] and (package["name"], f"v{package['version']}") in linked:
            files = sorted(Path(package["manifest_path"]).parent.rglob("*"))
            texts = [file for file in files if file.is_file() and file.name.lower().startswith(PREFIXES)]
            found.append((f"{package['name']}-{package['version']}", package["license"], texts))
    return found


def libraries(cargo_messages: Path) -> list[tuple[str, str, list[Path]]]:
    messages = [json.loads(line) for line in cargo_messages.read_text().splitlines()]
    (otf2,) = [Path(own["out_dir"]) for own in messages if "out_dir" in own and "otf2-sys" in own["package_id"]]
    rust = Path(output("rustc", "--print", "sysroot").strip()) / "share/doc/rust/COPYRIGHT-library.html"
    glibc = [path for path in map(Path, GLIBC_LICENCES) if path.exists()]
    if not glibc:
        sys.exit(f"glibc's licence is in none of {GLIBC_LICENCES}")
    return [
        ("otf2", "BSD-3-Clause", [otf2 / "OTF2-COPYING"]),
        ("sqlite", "public domain", []),
        ("rust-standard-library", "MIT OR Apache-2.0", [rust]),
        ("glibc", "LGPL-2.1-or-later; scripts/release in the sources relinks the program with another", glibc),
        ("libgcc", "GPL-3.0-or-later WITH GCC-exception-3.1", []),
    ]


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    target, cargo_messages, folder = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    index = []
    for name, licence, files in libraries(cargo_messages) + crates(target):
        index.append(f"{name}: {licence}\n")
        for file in files:
            copy = folder / name / file.name
            if copy.exists():
                copy = copy.with_name(f"{file.parent.name}-{file.name}")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    (folder / "INDEX.txt").write_text("".join(index))


if __name__ == "__main__":
    main()
