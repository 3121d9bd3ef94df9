"""Downloading from Hugging Face's hub. Its own client neither resumes in a later run nor checks a digest."""

import hashlib
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
from tqdm import tqdm

from course_utils import failures, settings
from course_utils.errors import CourseError
from course_utils.language import msg, tr

SILENCE = 300  # seconds without a byte. A mirror may first have to fetch the file itself.
AGAIN = msg("Run this again: it continues where it stopped.")


class Refused(CourseError):
    """The hub answered, and will not give us this file."""


@dataclass
class HubFile:
    name: str
    url: str
    size: int
    digest: str  # SHA-256 for a large file, and git's own for a small one

    def is_in(self, path: Path) -> bool:
        if path.stat().st_size != self.size:
            return False
        if len(self.digest) == 64:
            return sha256(path) == self.digest
        return hashlib.sha1(b"blob %d\0" % self.size + path.read_bytes()).hexdigest() == self.digest


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def progress(**options: Any) -> tqdm:
    """A text bar, which works in a terminal and in every notebook."""
    return tqdm(file=sys.stdout, mininterval=1, **options)


def look_up(repository: str, name: str, revision: str | None = None) -> HubFile:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    mirror = settings.url("HF_ENDPOINT").rstrip("/")  # the hub's client reads it only once, on import
    try:
        url = hf_hub_url(repository, name, revision=revision, endpoint=mirror or None)
        about = get_hf_file_metadata(url, timeout=SILENCE)
    except Exception as error:  # the hub's client and its HTTP library each have their own kinds
        raise _failure(f"{repository}/{name}", error) from None
    if not about.size or not about.etag:
        raise _not_the_hub(f"{repository}/{name}")
    return HubFile(name, url, about.size, about.etag)


def require_space(folder: Path, files: list[HubFile], more: int = 0) -> None:
    """Refuse at once if the files, minus what is already in the folder, will not fit."""
    folder.mkdir(parents=True, exist_ok=True)
    here = [path for file in files for path in (folder / file.name, _part(folder / file.name, file))]
    needed = more + sum(file.size for file in files) - sum(p.stat().st_size for p in here if p.exists())
    if (free := shutil.disk_usage(folder).free) < needed:
        raise CourseError(
            "The model needs {needed:.1f} GB more in {folder}, and {free:.1f} GB is free. Free "
            "some space, or set COURSE_CACHE_DIR to a folder on another disk.",
            needed=needed / 1e9,
            folder=folder,
            free=free / 1e9,
        )


def download(file: HubFile, target: Path) -> None:
    """`target` appears only when it is whole and has the hub's digest."""
    if target.exists() and file.is_in(target):
        return
    part = _part(target, file)
    part.parent.mkdir(parents=True, exist_ok=True)
    part.touch()
    try:
        if part.stat().st_size < file.size:
            _fetch_the_rest(file, part)
    except (httpx.HTTPError, OSError) as error:
        raise _failure(file.name, error) from None
    if part.stat().st_size < file.size:
        raise CourseError("The download of {name} was cut off. {again}", name=file.name, again=tr(AGAIN))
    if not file.is_in(part):
        part.unlink()
        raise CourseError(
            "{name} arrived damaged, and was deleted: its checksum is wrong. Try again.", name=file.name
        )
    part.replace(target)


def _part(target: Path, file: HubFile) -> Path:
    """Named for the content, so that a newer upload never continues an older one."""
    return target.with_name(f"{target.name}.{hashlib.sha256(file.digest.encode()).hexdigest()[:8]}.part")


def _fetch_the_rest(file: HubFile, part: Path) -> None:
    from huggingface_hub.utils import build_hf_headers

    have = part.stat().st_size
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}
    headers |= {"Range": f"bytes={have}-"} if have else {}
    with httpx.stream("GET", file.url, headers=headers, follow_redirects=True, timeout=SILENCE) as response:
        response.raise_for_status()
        have *= response.status_code == 206  # a server may ignore the range, and send everything
        rest = str(file.size - have)
        if response.headers.get("Content-Length", rest) != rest:  # it must not replace what has arrived
            raise _not_the_hub(file.name)
        bar = progress(desc=file.name, total=file.size, initial=have, unit="B", unit_scale=True)
        with bar, part.open("ab" if have else "wb") as output:
            for chunk in response.iter_bytes():
                bar.update(output.write(chunk))


def _not_the_hub(name: str) -> CourseError:
    return CourseError(
        "The answer about {name} did not come from Hugging Face. If this network has a login "
        "page, log in with a browser. If you set HF_ENDPOINT, check it. {again}",
        name=name,
        again=tr(AGAIN),
    )


def _failure(name: str, error: Exception) -> CourseError:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403, 404):
        return Refused(
            tr(
                "The download of {name} was refused (HTTP {status}). Check the name. A private or "
                "gated model needs HF_TOKEN, and a network that blocks Hugging Face needs a mirror in "
                "HF_ENDPOINT.",
                name=name,
                status=status,
            )
        )
    reason = f"HTTP {status}" if status else failures.root_cause(error)
    advice = failures.network_advice(error) or tr("Check the network and the free disk space.")
    return CourseError(
        "The download of {name} failed: {reason}. {advice} {again}",
        name=name,
        reason=reason,
        advice=advice,
        again=tr(AGAIN),
    )
