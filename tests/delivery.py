"""What the tests of installing share. They work on copies, so the checkout is never changed."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest

from course_cli import bundle, layout
from course_utils import settings

ROOT = Path(__file__).resolve().parent.parent
UV = [sys.executable, "-m", "uv"]
TOKEN = "a-token-for-this-test"


def environment(**extra):
    """A new user's variables: none of this test run's own settings or Python paths."""
    mine = (*settings.NAMES, "COURSE_", "PYTHON", "PYTEST", "VIRTUAL_ENV", "JUPYTER")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(mine)}
    return kept | {"COURSE_CACHE_DIR": settings.get("COURSE_CACHE_DIR")} | extra


def run(*command, cwd=None, env=None, status=0):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=env or environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        timeout=3600,
    )
    assert done.returncode == status, done.stdout[-6000:]
    return done.stdout


def copy_course(folder):
    for name in layout.shipped_files(ROOT, bundle.PARTS):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ROOT / name, folder / name)
    return folder


def build_wheel(source, folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, source)
    [wheel] = folder.glob("*.whl")
    return wheel


def program(venv, name):
    return venv / "Scripts" / f"{name}.exe" if os.name == "nt" else venv / "bin" / name


def other_python(version):
    """A Python of this version on PATH or in pyenv. The test is skipped if there is none."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for path in [*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]:
        if path and subprocess.run([path, "-V"], capture_output=True).returncode == 0:
            return path
    pytest.skip(f"Python {version} is not installed")


@contextmanager
def idle_proxy():
    """Variables that name a proxy of our own, which answers nothing and must never be called."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        names = {"http_proxy": address, "https_proxy": address, "all_proxy": address, "no_proxy": ""}
        yield names | {name.upper(): value for name, value in names.items()}
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def stop(process):
    """End a process that a test started, and its children."""
    with suppress(psutil.NoSuchProcess):
        for member in [*psutil.Process(process.pid).children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def jupyterlab(command, cwd, home, env):
    """Run a command that ends in JupyterLab. Yields a function that fetches a page, and the log's path."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    opener = build_opener(ProxyHandler({}))

    def fetch(page):
        request = Request(f"http://127.0.0.1:{port}/{page}", headers={"Authorization": f"token {TOKEN}"})
        return opener.open(request, timeout=120)

    # Many people have set a start folder of their own for Jupyter. The course must open all the same.
    home.mkdir(exist_ok=True)
    config = json.dumps({"ServerApp": {"root_dir": str(home)}})
    (home / "jupyter_server_config.json").write_text(config, encoding="utf-8")
    env = env | {"JUPYTER_TOKEN": TOKEN, "JUPYTER_CONFIG_DIR": str(home), "JUPYTER_DATA_DIR": str(home)}
    log = home / "log.txt"
    with log.open("wb") as output:
        command = [*map(str, command), "--no-browser", f"--port={port}"]
        process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        for _ in range(900):
            with suppress(OSError), fetch("api/status"):
                break
            assert process.poll() is None, log.read_text(encoding="utf-8", errors="replace")
            time.sleep(1)
        yield fetch, log
    finally:
        stop(process)


def assert_opens_lesson_00(fetch, folder="notebooks"):
    with fetch("") as page:
        assert f"/lab/tree/{folder}/00_setup.ipynb" in page.url
    with fetch(f"api/contents/{folder}/00_setup.ipynb") as page:
        assert json.load(page)["content"]["cells"]
    with fetch("lab/api/settings/@jupyterlab/apputils-extension:notification") as page:
        assert json.load(page)["schema"]["properties"]["fetchNews"]["default"] == "false"
