"""Downloading with huggingface_hub. Its `hf_hub_download` neither resumes in a later run nor checks a digest.

So this uses the two functions under it, which share one HTTP client, with its proxy and its certificates.
"""

import hashlib
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import huggingface_hub as hub  # which loads each of its parts on first use
from huggingface_hub.errors import HfHubHTTPError
from tqdm import tqdm

from ..errors import DownloadRefused, Failure, NoSpace, Notice
from ..files import write_whole
from ..text import hide_logins
from .store import Store

LOOK_UP_TIMEOUT = 300  # seconds. A mirror may first have to fetch the file itself.


@dataclass(frozen=True)
class Source:
    repository: str
    revision: str
    files: Mapping[str, str]  # each name and its SHA-256. Where that is empty, the hub's is trusted


@dataclass(frozen=True)
class _File:
    url: str
    size: int
    digest: str
    target: Path

    @property
    def draft(self) -> Path:
        """Named for the content, so that a newer upload never continues an older one."""
        mark = hashlib.sha256(self.digest.encode()).hexdigest()[:8]
        return self.target.with_name(f"{self.target.name}.{mark}.part")

    def missing_bytes(self) -> int:
        return self.size - (self.draft.stat().st_size if self.draft.exists() else 0)


def progress(steps: Any = None, **options: Any) -> Any:
    """A text bar, which works in a terminal and in every notebook."""
    return tqdm(steps, file=sys.stdout, mininterval=1, **options)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def has_digest(path: Path, digest: str) -> bool:
    return path.is_file() and sha256(path) == digest


def digest_file(path: Path) -> Path:
    return path.with_name(path.name + ".sha256")


def download(store: Store, source: Source, folder: Path, spare: int = 0) -> None:
    """Get each file that the folder lacks, unless that would leave less than `spare` bytes of disk."""
    files = [_look_up(store, source, name, folder) for name in source.files]
    files = [file for file in files if not has_digest(file.target, file.digest)]
    folder.mkdir(parents=True, exist_ok=True)
    size, free = sum(file.missing_bytes() for file in files), shutil.disk_usage(folder).free
    if free < size + spare:
        raise NoSpace(
            "The model needs {needed:.1f} GB more in {folder}, and {free:.1f} GB is free.",
            needed=(size + spare) / 1e9,
            folder=folder,
            free=free / 1e9,
        )
    values = {"repository": source.repository, "size": size / 1e9, "folder": folder}
    store.say(Notice("Downloading {repository} ({size:.1f} GB) to {folder}.", **values))
    for file in files:
        _get(file)


def _look_up(store: Store, source: Source, name: str, folder: Path) -> _File:
    address = partial(hub.hf_hub_url, source.repository, name, endpoint=store.mirror or None)
    with _asking_for(f"{source.repository}/{name}"):
        try:
            url = address(revision=source.revision)
            about = hub.get_hf_file_metadata(url, timeout=LOOK_UP_TIMEOUT)
        except HfHubHTTPError:  # a mirror may hold only the main branch; the digest still decides
            url = address(revision="main")
            about = hub.get_hf_file_metadata(url, timeout=LOOK_UP_TIMEOUT)
    if not about.size or not about.etag:
        raise Failure(
            "The answer about {name} did not come from Hugging Face. If this network has a login "
            "page, log in with a browser. If you set HF_ENDPOINT, check it.",
            name=name,
        )
    return _File(url, about.size, source.files[name] or about.etag, folder / name)


def _get(file: _File) -> None:
    """The target appears only when it is whole and has the right digest."""
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils import build_hf_headers

    name = file.target.name
    file.target.parent.mkdir(parents=True, exist_ok=True)
    with file.draft.open("ab") as draft, _asking_for(name):
        if draft.tell() < file.size:
            http_get(
                file.url,
                draft,
                resume_size=draft.tell(),
                headers=build_hf_headers(headers={"Accept-Encoding": "identity"}),
                expected_size=file.size,
                displayed_filename=name,
                tqdm_class=progress,  # type: ignore[arg-type]
            )
    if not has_digest(file.draft, file.digest):
        file.draft.unlink()
        raise Failure(
            "{name} arrived damaged, and was deleted: its checksum is wrong. Try again. If you set "
            "HF_ENDPOINT, that mirror may hold another file.",
            name=name,
        )
    write_whole(digest_file(file.target), file.digest)
    file.draft.replace(file.target)


@contextmanager
def _asking_for(name: str) -> Iterator[None]:
    hub.logging.set_verbosity_error()  # its warnings show addresses, and a mirror's can hold a password
    try:
        yield
    except Exception as error:  # the library, its HTTP client and the disk each have their own kinds
        hub.close_session()  # so that the next try reads the proxy and certificate settings again
        status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
        if status in (401, 403, 404):
            raise DownloadRefused(
                "The download of {name} was refused (HTTP {status}). Check the name. A private or "
                "gated model needs HF_TOKEN, and a network that blocks Hugging Face needs a mirror in "
                "HF_ENDPOINT.",
                name=name,
                status=status,
            ) from None
        raise Failure(
            "The download of {name} failed: {reason}. Check the network, HTTPS_PROXY and the free disk "
            "space. If your school or company has its own certificates, set SSL_CERT_FILE to its CA "
            "file. Then run this again: it continues where it stopped.",
            name=name,
            reason=f"HTTP {status}" if status else hide_logins(str(error).partition("\n")[0].rstrip(".")),
        ) from None
