import json
import sys

import pytest
from delivery import ROOT, assert_opens_lesson_00, copy_course, environment, idle_proxy, jupyterlab, run

from course_cli import bundle, main
from course_runtime.engine import weights
from course_runtime.files import write_whole
from course_utils import CourseError, embedded

REQUIREMENTS = """\
every==1  # a comment
windows==1 ; sys_platform == 'win32' and os_name == 'nt'
mac==1 ; sys_platform == 'darwin'
arm==1 ; platform_machine == 'aarch64'
early==1 ; python_full_version < '3.11.5'
late==1 ; python_full_version >= '3.11.5'
"""


@pytest.mark.parametrize(
    ("name", "python", "expected"),
    [
        ("windows", "3.12.0", ["windows==1", "late==1"]),
        ("macos", "3.11.0", ["mac==1", "early==1"]),
        ("linux", "3.11.9", ["late==1"]),
        ("linux-arm", "3.13.0", ["arm==1", "late==1"]),
    ],
)
def test_pins_are_chosen_for_the_learners_machine(name, python, expected):
    assert bundle.pins_for(REQUIREMENTS, name, python) == ["every==1", *expected]


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """A tiny checkout, with pip's downloads noted and not made."""
    files = {
        "start.py": "",
        "course_utils/__init__.py": "",
        "my-course/notebooks/mine.ipynb": "",
        "notebooks/chats.sqlite": "",
        "requirements.txt": REQUIREMENTS,
        "pyproject.toml": '[build-system]\nrequires = ["hatchling"]',
        "notebooks/00_setup.ipynb": "",
        ".env": "SECRET=1",
        "notebooks/.env": "SECRET=1",
        "notebooks/.course/solved/00_a": "",
        ".venv/pyvenv.cfg": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    noted = []
    monkeypatch.setattr(
        bundle.subprocess,
        "call",
        lambda command, cwd: noted.extend(command) or (cwd / "wheels").mkdir(exist_ok=True),
    )
    return noted


def test_a_bundle_holds_the_course_and_nothing_private(downloads, tmp_path):
    assert main(["bundle", "usb", "--platform", "windows", "--python", "3.11"]) == 0
    names = {path.name for path in (tmp_path / "usb").rglob("*") if path.is_file()}
    assert names == {
        "__init__.py",
        "start.py",
        "requirements.txt",
        "pyproject.toml",
        "00_setup.ipynb",
        "target.json",
    }
    assert {"--platform=win_amd64", "windows==1", "early==1", "late==1", "hatchling", "uv"} <= set(downloads)


@pytest.mark.parametrize(("python", "newest"), [("3.14", 28), ("3.15", 39)])
def test_a_linux_bundle_asks_for_the_oldest_glibc_that_has_every_wheel(downloads, python, newest):
    assert main(["bundle", "usb", "--platform", "linux", "--python", python]) == 0
    assert next(word for word in downloads if "manylinux" in word).endswith(f"_2_{newest}_x86_64")


def test_the_model_in_a_bundle_is_found_and_checked_from_the_learners_copy(downloads, tmp_path, monkeypatch):
    monkeypatch.setenv("COURSE_CACHE_DIR", str(tmp_path / "teacher"))
    write_whole(embedded.store().cache / weights.READY, b"GGUF and weights")
    assert main(["bundle", "usb", "--model"]) == 0

    monkeypatch.setenv("COURSE_CACHE_DIR", str(tmp_path / "learner"))
    assert main(["lab", "usb", "--no-open"]) == 0
    monkeypatch.chdir(tmp_path / "usb/my-course/notebooks")
    carried = weights.find(embedded.store(), "")
    assert carried == tmp_path / "usb/model" / weights.READY and embedded.fetch("") == carried
    carried.write_bytes(b"GGUF and")
    with pytest.raises(CourseError, match="is damaged.*with a good copy"):
        embedded.fetch("")


def test_a_folder_in_use_is_refused(downloads, capsys):
    assert main(["bundle", "notebooks"]) == 1
    assert "exists already" in capsys.readouterr().err and downloads == []


def test_a_failed_download_leaves_nothing(downloads, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(bundle.subprocess, "call", lambda *_, **__: 1)
    assert main(["bundle", "stick/course"]) == 1
    assert "No bundle was made" in capsys.readouterr().err and not any((tmp_path / "stick").iterdir())


def test_only_a_checkout_can_be_bundled(downloads, tmp_path, capsys):
    (tmp_path / "start.py").rename(tmp_path / ".course-export")
    assert main(["bundle"]) == 1
    assert "made from a checkout" in capsys.readouterr().err


@pytest.mark.delivery
def test_a_bundle_starts_with_no_network_and_no_cache(tmp_path):
    run(sys.executable, "-m", "course_cli", "bundle", tmp_path / "stick", cwd=ROOT)
    course = (tmp_path / "stick").rename(tmp_path / "USB 강의")
    with idle_proxy() as proxy:
        env = environment(UV_CACHE_DIR=str(tmp_path / "cache"), PIP_NO_CACHE_DIR="1", **proxy)
        with jupyterlab([sys.executable, "start.py"], course, tmp_path / "home", env) as (fetch, log):
            assert_opens_lesson_00(fetch, "my-course/notebooks")
        assert b"Trying pip" not in log.read_bytes()
        korean = [sys.executable, "start.py", "--lang", "ko"]
        with jupyterlab(korean, course, tmp_path / "home", env) as (fetch, _):
            assert_opens_lesson_00(fetch, "my-course/notebooks/ko")
            with fetch("lab/api/settings/@jupyterlab/translation-extension:plugin") as page:
                assert json.load(page)["schema"]["properties"]["locale"]["default"] == "ko_KR"
            with fetch("lab/api/translations/ko_KR") as page:
                assert json.load(page)["data"]["jupyterlab"]
        lessons = ["notebooks/00_setup.ipynb", "notebooks/ko/00_setup.ipynb"]
        assert " passed" in run(sys.executable, "start.py", "test", *lessons, cwd=course, env=env)
        assert "Copied the starter" in run(sys.executable, "start.py", "new", "desk", cwd=course, env=env)


@pytest.mark.delivery
def test_a_bundle_for_windows_is_complete_wherever_it_is_made(tmp_path):
    course, stick = copy_course(tmp_path / "course"), tmp_path / "stick"
    target = ["--platform=windows", "--python=3.13"]
    run(sys.executable, "-m", "course_cli", "bundle", stick, *target, cwd=course)
    resolve = [sys.executable, "-m", "uv", "pip", "install", "--dry-run", "--target", tmp_path / "nowhere"]
    resolve += ["--python-platform=windows", "--python-version=3.13", "--no-index", "--find-links=wheels"]
    said = run(*resolve, "-r", "requirements.txt", "uv", "hatchling", "editables", cwd=stick)
    assert "pywin32==" in said and "pexpect==" not in said
