import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from delivery import (
    ROOT,
    assert_opens_lesson_00,
    copy_course,
    environment,
    idle_proxy,
    jupyterlab,
    other_python,
    run,
    stop,
)

import start
from course_cli import COMMANDS, bundle


@pytest.mark.parametrize("version", ["2.7", "3.6", "3.10"])
def test_an_old_python_is_named(version, tmp_path):
    shutil.copy(ROOT / "start.py", tmp_path)
    said = run(other_python(version), "start.py", status=1)
    assert f"is Python {version}" in said and "3.11" in said and "Traceback" not in said
    assert not (tmp_path / ".venv").exists()


def test_start_alone_asks_for_the_rest_of_the_course(tmp_path):
    shutil.copy(ROOT / "start.py", tmp_path)
    assert "extract it all" in run(sys.executable, "start.py", status=1)
    assert "python start.py test" in run(sys.executable, "start.py", "--help")


def test_the_help_is_korean_on_request(monkeypatch, capsys):
    monkeypatch.setenv("COURSE_LANG", "en")
    assert start.main(["--lang", "ko", "--help"]) == 0
    assert "테스트와 모든 노트북을 실행합니다" in capsys.readouterr().out


def pretend(monkeypatch, system, machine, detail):
    monkeypatch.setattr(start, "sysconfig", SimpleNamespace(get_platform=lambda: detail))
    there = {"system": system, "machine": machine, "mac_ver": (detail,), "libc_ver": detail.split(":")}
    for name, value in there.items():
        monkeypatch.setattr(start.platform, name, lambda value=value: value)


@pytest.mark.parametrize(
    ("system", "machine", "detail", "name"),
    [
        ("Windows", "AMD64", "win-amd64", "windows"),
        ("Windows", "ARM64", "win-amd64", "windows"),
        ("Darwin", "arm64", "14.0", "macos"),
        ("Linux", "x86_64", "glibc:2.28", "linux"),
        ("Linux", "aarch64", "glibc:2.40", "linux-arm"),
    ],
)
def test_platforms_with_wheels(monkeypatch, system, machine, detail, name):
    pretend(monkeypatch, system, machine, detail)
    assert start.platform_name("3.14") == name
    assert name in bundle.PLATFORMS


@pytest.mark.parametrize(
    ("system", "machine", "detail", "named"),
    [
        ("Windows", "ARM64", "win-arm64", "Windows on ARM"),
        ("Darwin", "x86_64", "15.1", "Intel Mac"),
        ("Darwin", "arm64", "13.6", "macOS 13.6"),
        ("Linux", "x86_64", "glibc:2.17", "glibc 2.17"),
        ("Linux", "x86_64", ":", "musl"),
        ("Linux", "riscv64", "glibc:2.40", "riscv64"),
    ],
)
def test_platforms_without_wheels_are_named(monkeypatch, system, machine, detail, named):
    pretend(monkeypatch, system, machine, detail)
    with pytest.raises(SystemExit, match=named):
        start.platform_name("3.14")


def test_python_3_15_needs_the_glibc_of_orjsons_wheel(monkeypatch):
    pretend(monkeypatch, "Linux", "x86_64", "glibc:2.39")
    assert start.platform_name("3.15") == "linux"
    pretend(monkeypatch, "Linux", "x86_64", "glibc:2.36")
    with pytest.raises(SystemExit, match="(?s)needs glibc 2.39, and this Linux has 2.36.*3.11 to 3.14"):
        start.platform_name("3.15")


def test_a_python_newer_than_the_pins_is_named(monkeypatch):
    assert start.python_problem() is None
    monkeypatch.setattr(start.platform, "python_version", lambda: "3.16.0rc1")
    assert "is Python 3.16" in start.python_problem()
    assert (start.numbers(bundle.PYTHONS[0]), start.numbers(bundle.PYTHONS[-1])) == (
        start.OLDEST,
        start.NEWEST,
    )


def test_pips_mirror_is_handed_to_uv():
    settings = start.uv_settings(
        ":env:.index-url='https://b.example/simple'\r\n"
        "global.index-url='https://a.example/simple'\r\n"
        "global.find-links='\\nC:\\\\one\\nC:\\\\two'\r\n"
        "download.proxy='http://not-for-install.example'\r\n"
    )
    assert settings["UV_DEFAULT_INDEX"] == "https://b.example/simple"
    assert settings["UV_FIND_LINKS"] == r"C:\one,C:\two"
    assert "ALL_PROXY" not in settings


def test_arguments_reach_the_right_program():
    command = start.command_for(["test", "-k", "x"])[0]
    assert command[3] == "pytest" and command[-3:] == [str(ROOT / "notebooks"), "-k", "x"]
    for name in [*COMMANDS, "docter"]:
        command = start.command_for([name, "x"])[0]
        assert [Path(command[0]).name, *command[1:]] == ["course", name, "x"]
    for argument in ["--port=9000", "notebooks/00_setup.ipynb"]:
        command = start.command_for([argument])[0]
        assert (command[3], command[-1]) == ("course_cli.lab", argument)


def start_here(*arguments):
    """What start.py does after the install, with this test run's own Python."""
    code = "import os, sys, start; start.prepare = lambda: None; start.PYTHON = sys.executable; "
    code += "start.BIN = os.path.dirname(sys.executable); sys.exit(start.main(sys.argv[1:]))"
    return run(sys.executable, "-c", code, *arguments, env=environment(PYTHONPATH=str(ROOT)))


def test_a_relative_path_starts_in_the_working_folder(tmp_path):
    start_here("new", "desk")
    assert (tmp_path / "desk/README.md").is_file()
    (tmp_path / "test_mine.py").write_text("def test_it():\n    pass\n", encoding="utf-8")
    assert "1 passed" in start_here("test", "test_mine.py", "--junitxml=report.xml")
    assert (tmp_path / "report.xml").is_file()


def test_the_course_and_its_settings_are_those_beside_start_py(tmp_path):
    (tmp_path / ".course-export").write_bytes(b"")
    (tmp_path / ".env").write_bytes(b"COURSE_MODEL=of-another-project")
    assert str(ROOT) in start_here("progress", "0")


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_in_a_scripts_background_job_a_test_can_interrupt_its_child(tmp_path):
    shutil.copy(ROOT / "conftest.py", tmp_path)
    (tmp_path / "test_child.py").write_text(
        "import subprocess, sys\n"
        "def test_it():\n"
        "    assert subprocess.call([sys.executable, '-c', 'import signal; signal.raise_signal(2)'])\n",
        encoding="utf-8",
    )
    assert "1 passed" in run("sh", "-c", '"$0" -m pytest test_child.py & wait $!', sys.executable)


@pytest.fixture
def commands(tmp_path, monkeypatch):
    """start.py in an empty folder, with its installers noted and not run. Those named in `fail` fail."""
    noted = SimpleNamespace(run=[], fail=[])

    def call(command, **_):
        noted.run.append(" ".join(command[2:]))
        return int(command[2] in noted.fail)

    for name in ("requirements.txt", "pyproject.toml"):
        (tmp_path / name).write_bytes(b"")
    for name, path in {"ROOT": "", "VENV": "", "STAMP": "stamp.json", "WHEELS": "wheels"}.items():
        monkeypatch.setattr(start, name, str(tmp_path / path))
    monkeypatch.setattr(start.subprocess, "call", call)
    monkeypatch.setattr(start, "ask", lambda *_: "3.12\n")
    return noted


def test_installs_again_only_when_the_requirements_change(commands, tmp_path):
    start.prepare()
    commands.run.clear()
    start.prepare()
    assert commands.run == []
    (tmp_path / "requirements.txt").write_bytes(b"six==1.17.0\n")
    start.prepare()
    assert commands.run[-1].startswith("uv pip install") and "--reinstall" not in commands.run[-1]


def test_pip_takes_over_from_uv_and_says_so(commands, capsys):
    commands.fail = ["uv"]
    start.prepare()
    assert commands.run[-1].startswith("pip install") and commands.run[-1].endswith("requirements.txt -e .")
    assert "Trying pip" in capsys.readouterr().out


def test_a_failed_install_is_not_taken_for_a_finished_one(commands):
    commands.fail = ["uv", "pip"]
    with pytest.raises(SystemExit, match="run start.py again"):
        start.prepare()
    commands.fail = []
    start.prepare()
    assert "--reinstall" in commands.run[-1]


def test_a_bundle_for_another_python_is_refused_before_any_install(commands, tmp_path):
    (tmp_path / "wheels").mkdir()
    (tmp_path / "wheels/target.json").write_bytes(b'{"platform": "windows", "python": "3.14"}')
    with pytest.raises(SystemExit, match="for Python 3.14 on windows, and this is Python 3.12"):
        start.prepare()
    assert commands.run == []


@pytest.mark.delivery
def test_what_windows_users_bring(tmp_path):
    """CRLF files, a path with spaces and Korean letters, a locale that is not UTF-8, and a proxy."""
    course = copy_course(tmp_path / "내 문서" / "tool 강의")
    for path in course.rglob("*"):
        if path.is_file() and b"\0" not in (content := path.read_bytes()):
            path.write_bytes(content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    env = environment(LC_ALL="C", PYTHONCOERCECLOCALE="0", PYTHONUTF8="0")
    command = [sys.executable, course / "start.py"]
    assert "Trying pip" not in run(*command, "progress", env=env)
    with idle_proxy() as proxy:
        said = run(*command, "test", course / "notebooks/00_setup.ipynb", env=env | proxy)
    assert " passed" in said and "Installing" not in said


@pytest.mark.delivery
@pytest.mark.skipif(os.name == "nt", reason="sends Ctrl+C to a process group")
def test_an_interrupted_install_resumes_and_a_moved_folder_is_repaired(tmp_path):
    course = copy_course(tmp_path / "내 강의")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    first = subprocess.Popen(
        [sys.executable, "start.py", "progress"], cwd=course, env=environment(), process_group=0, **pipes
    )
    try:
        assert any(line.startswith("Resolved") for line in first.stdout)
        os.killpg(first.pid, signal.SIGINT)
        said = first.stdout.read()
    finally:
        stop(first)
    assert "Run start.py again to finish it" in said

    with jupyterlab([sys.executable, course / "start.py"], tmp_path, tmp_path / "home", environment()) as lab:
        assert_opens_lesson_00(lab[0], "my-course/notebooks")
    assert "Installing" not in run(sys.executable, course / "start.py", "progress")

    moved = course.rename(tmp_path / "moved")
    said = run(sys.executable, moved / "start.py", "progress")
    assert "Making .venv again" in said and f"exercises solved in {moved}" in said


def test_opening_jupyterlab_does_not_wait_for_the_slow_libraries():
    """Each of these takes a second or more to import, at every start."""
    code = "import sys, course_cli.lab; print(*{'nbformat', 'langchain_core'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
