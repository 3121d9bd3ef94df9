"""Install the course in .venv if needed, and start it. `python start.py --help` lists the forms."""

# Even Python 2 must get as far as saying that it is too old. Hence the old syntax, and types as comments.
# ruff: noqa: ANN001, ANN002, ANN201, UP031

import ast
import glob
import hashlib
import json
import os
import platform
import re
import signal
import struct
import subprocess
import sys
import sysconfig

OLDEST, NEWEST = (3, 11), (3, 15)  # every pinned package has a wheel for these
WINDOWS = os.name == "nt"
ROOT = os.path.dirname(os.path.realpath(__file__))
VENV = os.path.join(ROOT, ".venv")
BIN = os.path.join(VENV, "Scripts" if WINDOWS else "bin")
PYTHON = os.path.join(BIN, "python.exe" if WINDOWS else "python")
STAMP = os.path.join(VENV, "course-installed.json")
WHEELS = os.path.join(ROOT, "wheels")  # `course bundle` makes this folder


def tr(text):
    # type: (str) -> str
    """The text in the language of COURSE_LANG. `course translate` writes the file."""
    if sys.version_info < (3, 7):  # noqa: UP036 (it may fail to print Korean)
        return text
    language = os.environ.get("COURSE_LANG", "").strip().lower()[:2]
    return read_json(os.path.join(ROOT, "data", "translations", language, "start.json")).get(text, text)


def say(message):
    # type: (str) -> None
    print(message)
    sys.stdout.flush()


def numbers(version):
    # type: (str) -> tuple[int, ...]
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])


def python_problem():
    # type: () -> str | None
    """Why the pinned packages do not install on this Python, if they do not."""
    version = platform.python_version()
    if not OLDEST <= numbers(version) <= NEWEST:
        found = "Python " + version
    elif platform.python_implementation() != "CPython":
        found = platform.python_implementation()
    elif sysconfig.get_config_var("Py_GIL_DISABLED"):
        found = tr("a free-threaded Python")
    elif struct.calcsize("P") != 8:
        found = tr("a 32-bit Python")
    else:
        return None
    return tr(
        "The course needs a standard 64-bit Python from %d.%d to %d.%d, and %s is %s.\n"
        "Install one from python.org, and run start.py with it."
    ) % (OLDEST + NEWEST + (sys.executable, found))


def platform_name(python):
    # type: (str) -> str
    """This platform as `course bundle` names it. Exits where some pinned package has no wheel."""
    system, machine = platform.system(), platform.machine()
    found, fix = "%s on %s" % (system, machine), ""
    if system == "Windows":
        if sysconfig.get_platform() == "win-amd64":
            return "windows"
        found, fix = tr("Python for Windows on ARM"), tr("Use the x64 build of Python, or Linux under WSL. ")
    elif system == "Darwin" and machine != "arm64":
        found, fix = tr("an Intel Mac, or Python for one"), tr("On Apple silicon, use an arm64 Python. ")
    elif system == "Darwin":
        if numbers(platform.mac_ver()[0]) >= (14,):
            return "macos"
        found = "macOS " + platform.mac_ver()[0]
    elif system == "Linux" and machine in ("x86_64", "aarch64"):
        library, version = platform.libc_ver()
        if library == "glibc" and numbers(version) >= (2, 28):
            if numbers(python) >= (3, 15) and numbers(version) < (2, 39):
                sys.exit(
                    tr(
                        "On Python %s, the wheel of orjson needs glibc 2.39, and this Linux has %s.\nRun "
                        "start.py with Python 3.11 to 3.14 (delete .venv first, if there is one)."
                    )
                    % (python, version)
                )
            return "linux" if machine == "x86_64" else "linux-arm"
        found = tr("Linux with %s") % (
            "glibc " + version if library == "glibc" else tr("musl, such as Alpine")
        )
    sys.exit(
        tr(
            "Some of the course's packages have no wheel for %s.\nThey have wheels for Windows x64, macOS 14 "
            "or later on Apple silicon, and Linux (x86_64, aarch64) with glibc 2.28 or later.\n"
            "%sColab works from any machine: see docs/install.md."
        )
        % (found, fix)
    )


def read(path):
    # type: (str) -> bytes
    with open(path, "rb") as file:
        return file.read()


def write(path, text):
    # type: (str, str) -> None
    with open(path, "wb") as file:
        file.write(text.encode("utf-8"))


def read_json(path):
    # type: (str) -> dict[str, str]
    """An absent or half-written file says nothing."""
    try:
        return json.loads(read(path))
    except (OSError, ValueError):
        return {}


def ask(*arguments):
    # type: (str) -> str | None
    """What the Python in .venv prints, or None if it fails."""
    try:
        output = subprocess.check_output((PYTHON, "-X", "utf8") + arguments, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return None
    return output.decode("utf-8", "replace")


def environment():
    # type: () -> dict[str, str]
    """The variables of an activated .venv."""
    return dict(os.environ, VIRTUAL_ENV=VENV, PATH=BIN + os.pathsep + os.environ.get("PATH", os.defpath))


def uv_settings(pip_config):
    # type: (str) -> dict[str, str]
    """uv reads none of pip's settings, so a school's mirror, proxy or certificate is handed on."""
    pip = {}
    for section in ("global", "install", ":env:"):  # the later wins
        for name, value in re.findall(r"(?m)^%s\.([\w-]+)=(.*\S)" % section, pip_config):
            pip[name] = ast.literal_eval(value)
    settings = {
        "UV_DEFAULT_INDEX": pip.get("index-url"),
        "UV_EXTRA_INDEX_URL": " ".join(pip.get("extra-index-url", "").split()),
        "UV_INDEX_STRATEGY": "unsafe-first-match",  # as in pip, a pinned version may come from any index
        "UV_FIND_LINKS": ",".join(pip.get("find-links", "").split()),
        "UV_OFFLINE": "1" if pip.get("no-index", "").lower() in ("1", "true", "yes", "on") else None,
        "UV_INSECURE_HOST": " ".join(pip.get("trusted-host", "").split()),
        "SSL_CERT_FILE": pip.get("cert"),
        "ALL_PROXY": pip.get("proxy"),
    }
    return {name: value for name, value in settings.items() if value}


def check_bundle(name, version):
    # type: (str, str) -> None
    target = read_json(os.path.join(WHEELS, "target.json"))
    if target and target != {"platform": name, "python": version}:
        sys.exit(
            tr(
                "This bundle is for Python %s on %s, and this is Python %s on %s.\nRun start.py with that "
                "Python (delete .venv first, if there is one), or delete the wheels folder to install from "
                "the network."
            )
            % (target.get("python"), target.get("platform"), version, name)
        )


def venv_version():
    # type: () -> str | None
    """The version of the Python in .venv, if that one is worth keeping."""
    version = ask("-c", "import sys; print('%d.%d' % sys.version_info[:2])")
    if version is None or not OLDEST <= numbers(version) <= NEWEST:
        return None
    if ask("-m", "pip", "--version") is None:
        ask("-m", "ensurepip")
        if ask("-m", "pip", "--version") is None:
            return None
    return version.strip()


def make_venv():
    # type: () -> None
    again = os.path.isfile(os.path.join(VENV, "pyvenv.cfg"))
    say(tr("Making .venv again: it is unfinished, broken or moved.") if again else tr("Making .venv."))
    base = getattr(sys, "_base_executable", sys.executable)  # not the Python in the .venv that is to go
    command = [base, "-m", "venv", VENV] + (["--clear"] if again else [])
    if subprocess.call(command, env=dict(os.environ, PYTHONUTF8="1")):
        sys.exit(
            tr(
                "Could not make %s.\nOn Debian or Ubuntu, install the python3-venv package. If the course is "
                "on a USB stick or in a read-only folder, copy it to your own disk first."
            )
            % VENV
        )


def install_packages(repair):
    # type: (bool) -> None
    offline = os.path.isdir(WHEELS)
    index = ["--no-index", "--find-links", "wheels"] if offline else []
    pip = [PYTHON, "-m", "pip", "install", "--disable-pip-version-check"] + index
    uv = [PYTHON, "-m", "uv", "pip", "install", "--python", PYTHON] + index
    if repair:  # an interrupted install can leave half a package that looks whole
        pip, uv = pip + ["--force-reinstall"], uv + ["--reinstall"]
    wanted = ["-r", "requirements.txt", "-e", "."]
    env = dict(environment(), PYTHONUTF8="1")

    say(
        tr("Installing the course's packages from the wheels folder.")
        if offline
        else tr("Installing the course's packages.")
    )
    if (
        subprocess.call(pip + ["--quiet", "--retries", "2", "--only-binary", "uv", "uv"], cwd=ROOT, env=env)
        == 0
    ):
        settings = {} if offline else uv_settings(ask("-m", "pip", "config", "list") or "")
        if subprocess.call(uv + wanted, cwd=ROOT, env=dict(settings, **env)) == 0:
            return
    say(tr("The fast installer, uv, did not work here. Trying pip, which takes a few minutes."))
    if subprocess.call(pip + ["--retries", "2"] + wanted, cwd=ROOT, env=env):
        check = tr("that the whole bundle was copied") if offline else tr("the network or proxy")
        sys.exit(tr("The install failed: pip's reason is above. Check %s, then run start.py again.") % check)


def link_course():
    # type: () -> None
    """Python reads a .pth file in the locale's encoding, so the path in it must be ASCII: a relative one."""
    site = os.path.join(glob.escape(VENV), "Lib" if WINDOWS else "lib/python3.*", "site-packages")
    for path in glob.glob(os.path.join(site, "*tool_calling_course.pth")):
        os.remove(path)  # uv may have linked it to its cache
        write(path, os.path.relpath(ROOT, os.path.dirname(path)) + "\n")


def prepare():
    # type: () -> None
    """Install, unless .venv already holds what this folder asks for."""
    files = [os.path.join(ROOT, name) for name in ("requirements.txt", "pyproject.toml")]
    if not all(map(os.path.isfile, files)):
        sys.exit(
            tr("start.py needs the rest of the course beside it. If that is in a zip file, extract it all.")
        )
    root = os.fsencode(ROOT).decode("utf-8", "replace")  # the same in every locale
    stamp = {"root": root, "sha256": hashlib.sha256(b"".join(map(read, files))).hexdigest()}
    last = read_json(STAMP)
    probe = "from importlib.util import find_spec as f; assert f('course_cli') and f('jupyterlab')"
    if last == stamp and ask("-I", "-c", probe) is not None:
        return

    kept = venv_version() if last.get("root", root) == root else None
    python = kept or "%d.%d" % sys.version_info[:2]
    check_bundle(platform_name(python), python)
    if not kept:
        make_venv()
    elif os.path.exists(STAMP):
        os.remove(STAMP)
    install_packages(repair=bool(kept) and last in ({}, stamp))
    link_course()
    write(STAMP, json.dumps(stamp))


def pytest_options(arguments):
    # type: (list[str]) -> list[str]
    """pytest takes the paths in pyproject.toml from the working folder, which need not be this one."""
    options = ["-c", os.path.join(ROOT, "pyproject.toml")]
    options += ["--nbval-sanitize-with=" + os.path.join(ROOT, "tests", "sanitize.cfg")]
    paths = [word.partition("::")[0] for word in arguments if not word.startswith("-")]
    if not any(os.path.isdir(path) or path.endswith((".py", ".ipynb")) for path in paths):
        options += [os.path.join(ROOT, "tests"), os.path.join(ROOT, "notebooks")]
    return options + arguments


def command_for(arguments):
    # type: (list[str]) -> tuple[list[str], dict[str, str]]
    """What to run, with which variables. It runs in the working folder, so a relative path starts there."""
    env = environment()
    word = arguments[0] if arguments and re.match(r"[a-z]+$", arguments[0]) else None
    if word == "test":
        return [PYTHON, "-P", "-m", "pytest"] + pytest_options(arguments[1:]), env
    if not (os.path.realpath(os.getcwd()) + os.sep).startswith(ROOT + os.sep):
        env["COURSE_START_FOLDER"] = ROOT  # where to look for the course and its .env
    if word:
        return [os.path.join(BIN, "course")] + arguments, env
    return [PYTHON, "-P", "-m", "course_cli.lab"] + arguments, env


def take_language(arguments):
    # type: (list[str]) -> list[str]
    """Turn --lang into COURSE_LANG, and return the other arguments."""
    rest, words = [], iter(arguments)
    for word in words:
        if word.partition("=")[0] != "--lang":
            rest.append(word)
            continue
        language = (word.partition("=")[2] or next(words, "")).lower()
        if language not in ("en", "ko"):
            sys.exit("--lang must be en (English) or ko (Korean).")
        os.environ["COURSE_LANG"] = language
    return rest


def usage():
    # type: () -> str
    return tr(
        """Install the course in .venv if needed, and start it.

python start.py [JUPYTERLAB OPTIONS]    open JupyterLab on lesson 00 of your own copy, my-course/
python start.py test [PYTEST OPTIONS]   run the tests and every notebook
python start.py COMMAND ...             doctor, pull, engine, progress and the other `course` commands

--lang ko, with any of these, gives the Korean edition."""
    )


def main(arguments):
    # type: (list[str]) -> int
    arguments = take_language(arguments)
    if hasattr(sys.stdout, "reconfigure"):  # an old console cannot show every letter
        sys.stdout.reconfigure(errors="backslashreplace")
    problem = python_problem()
    if problem:
        sys.exit(problem)
    if arguments[:1] in (["-h"], ["--help"], ["help"]):
        say(usage())
        return 0
    try:
        prepare()
    except KeyboardInterrupt:
        sys.exit(tr("\nThe install was interrupted. Run start.py again to finish it."))
    except OSError as error:
        sys.exit(tr("Could not install the course: %s") % error)

    command, env = command_for(arguments)
    if not WINDOWS:
        os.execve(command[0], command, env)
    signal.signal(signal.SIGINT, lambda *_: None)  # Windows has no exec, and Ctrl+C is for the child
    return subprocess.call(command, env=env)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
