"""Make one folder, for a USB stick, from which `python start.py` installs with no network."""

import json
import platform
import shutil
import subprocess
import sys
import tomllib
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from course_runtime.engine import embedder
from course_runtime.engine.download import digest_file, sha256
from course_runtime.engine.store import BUNDLED
from course_utils import embedded
from course_utils.errors import CourseError
from course_utils.paths import read_text

from . import layout, notebooks

PARTS = (
    *layout.PARTS,
    *("start.py", "requirements.txt", "pyproject.toml", ".gitignore", "training"),
    *("README.md", "README.ko.md", "LICENSE"),
    *("course_utils", "course_runtime", "course_cli", "conftest.py", "tests", "benchmarks", "classroom"),
    *("starter", "starter/.env.example", "starter/.gitignore", "starter/.dockerignore"),
)
PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
# start.py installs with uv, and hatchling asks for `editables` to install the course in place.
INSTALLERS = ("uv", "editables")


class Platform(NamedTuple):
    sys_platform: str
    platform_system: str
    platform_machine: str
    tags: list[str]


def _linux(machine: str, glibc: int = 28) -> Platform:
    """pip takes a manylinux tag literally, so every older one is named too."""
    versions = [*(f"_2_{minor}" for minor in range(glibc, 4, -1)), "2014", "2010", "1"]
    return Platform("linux", "Linux", machine, [f"manylinux{version}_{machine}" for version in versions])


PLATFORMS = {
    "windows": Platform("win32", "Windows", "AMD64", ["win_amd64"]),
    "macos": Platform("darwin", "Darwin", "arm64", ["macosx_14_0_arm64"]),
    "linux": _linux("x86_64"),
    "linux-arm": _linux("aarch64"),
}


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, metavar="DIR", help="a new folder (default: one under dist/)"
    )
    parser.add_argument(
        "--platform",
        choices=PLATFORMS,
        help="Windows x64, macOS 14 on Apple silicon, Linux x86_64 or Linux aarch64 (default: this one)",
    )
    parser.add_argument(
        "--python",
        choices=PYTHONS,
        default=f"{sys.version_info.major}.{sys.version_info.minor}",
        help="the learners' Python (default: %(default)s)",
    )
    parser.add_argument("--model", action="store_true", help="also carry the model for go_live() (2 GB)")
    parser.add_argument("--embeddings", action="store_true", help="also carry the embedding model (0.5 GB)")


def run(args: Namespace) -> int:
    root = notebooks.course_folder()
    if not all((root / name).is_file() for name in ("start.py", "requirements.txt", "pyproject.toml")):
        raise CourseError(f"A bundle is made from a checkout of the course, and {root} is not one.")
    name = args.platform or this_platform()
    folder = (args.folder or root / "dist" / f"course-{name}-python{args.python}").expanduser().resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CourseError(f"{folder} exists already. Name a new or empty folder.")

    files = layout.shipped_files(root, PARTS)
    model = embedded.fetch("") if args.model else None
    embeddings = embedder.fetch(embedded.store()) if args.embeddings else None
    folder.parent.mkdir(parents=True, exist_ok=True)
    # The folder gets its name last, so a failed download leaves nothing that looks like a bundle.
    with TemporaryDirectory(prefix=".bundle-", dir=folder.parent) as temporary:
        draft = Path(temporary, "course")
        for file in files:
            (draft / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(root / file, draft / file)
        if model:
            _carry(model, draft / BUNDLED)
        if embeddings:
            shutil.copytree(embeddings, draft / BUNDLED / embedder.NAME)
        print(f"Downloading the wheels for Python {args.python} on {name}.", flush=True)
        _fetch_wheels(draft, name, args.python)
        if folder.exists():
            folder.rmdir()
        draft.rename(folder)

    megabytes = sum(path.stat().st_size for path in folder.rglob("*")) / 1e6
    print(f"The bundle is {folder} ({len(list(folder.glob('wheels/*.whl')))} wheels, {megabytes:.0f} MB).")
    print(f"Learners copy it to their own disk, and run `python start.py` in it with Python {args.python}.")
    return 0


def _carry(model: Path, into: Path) -> None:
    """The digest goes along, so that a bad copy from the stick is noticed."""
    print(f"Copying {model.name}.", flush=True)
    into.mkdir()
    shutil.copyfile(model, into / model.name)
    digest_file(into / model.name).write_text(sha256(model), encoding="utf-8")


def this_platform() -> str:
    ours = (platform.system(), platform.machine())
    for name, target in PLATFORMS.items():
        if (target.platform_system, target.platform_machine) == ours:
            return name
    raise CourseError(f"No bundle runs on {' '.join(ours)}. Choose --platform from {', '.join(PLATFORMS)}.")


def pins_for(requirements: str, name: str, python: str) -> list[str]:
    """The pins that apply on a platform and a full Python version. pip would judge them for this machine."""
    target = PLATFORMS[name]
    there = {
        "sys_platform": target.sys_platform,
        "platform_system": target.platform_system,
        "platform_machine": target.platform_machine,
        "os_name": "nt" if name == "windows" else "posix",
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "python_version": python.rpartition(".")[0],
        "python_full_version": python,
    }
    pins = []
    for number, line in enumerate(requirements.splitlines(), 1):
        if text := line.partition("#")[0].strip():
            try:
                marker = Requirement(text).marker
            except InvalidRequirement:
                raise CourseError(f"Line {number} of requirements.txt is not name==version.") from None
            if marker is None or marker.evaluate(there):
                pins.append(text.partition(";")[0].strip())
    return pins


def _fetch_wheels(course: Path, name: str, python: str) -> None:
    there = PLATFORMS[name]
    if there.sys_platform == "linux" and python == "3.15":  # orjson has no wheel for an older glibc
        there = _linux(there.platform_machine, glibc=39)

    def download(version: str, *wanted: str) -> None:
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
        command += ["--dest", "wheels", "--only-binary", ":all:", "--implementation", "cp"]
        command += [f"--python-version={version}", *(f"--platform={tag}" for tag in there.tags)]
        if subprocess.call([*command, *wanted], cwd=course):
            raise CourseError("pip could not fetch every wheel: its reason is above. No bundle was made.")

    # A few pins depend on the patch release, and a room holds both early and late ones.
    requirements, first, last = read_text(course / "requirements.txt"), f"{python}.0", f"{python}.99"
    pins = pins_for(requirements, name, last)
    download(last, "--no-deps", *pins)
    if early := [pin for pin in pins_for(requirements, name, first) if pin not in pins]:
        download(first, "--no-deps", *early)
    builders = tomllib.loads(read_text(course / "pyproject.toml"))["build-system"]["requires"]
    download(first, *builders, *INSTALLERS)
    target = json.dumps({"platform": name, "python": python})
    (course / "wheels" / "target.json").write_text(target, encoding="utf-8")
