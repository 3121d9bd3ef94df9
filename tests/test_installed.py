"""The course installed from a wheel and from a git URL, far from any checkout."""

import os
import re
import sys
from hashlib import sha256

import pytest
from delivery import (
    ROOT,
    UV,
    assert_opens_lesson_00,
    build_wheel,
    copy_course,
    environment,
    jupyterlab,
    program,
    run,
)

pytestmark = pytest.mark.delivery


def install(source, venv):
    if not venv.exists():
        run(*UV, "venv", "--python", sys.executable, venv)
    requirement = f"tool-calling-course[lab,test] @ {source}"
    run(*UV, "pip", "install", "--python", venv, "--constraint", ROOT / "requirements.txt", requirement)
    return venv


def publish(repository):
    """Commit all that is in a folder, and return its git URL."""
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "-m", "An edition"]):
        run("git", *identity, *command, cwd=repository)
    return f"git+{repository.as_uri()}@{run('git', 'rev-parse', 'HEAD', cwd=repository).strip()}"


def assert_lessons_pass(venv, *notebooks):
    strict = ["--nbval", "--nbval-current-env", "--nbval-sanitize-with", ROOT / "tests/sanitize.cfg"]
    env = environment(PYTHONPATH=str(ROOT / "tests/no_network"))
    pytest_there = [program(venv, "python"), "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    pytest_there += ["-p", "private_kernels"]
    assert " passed" in run(*pytest_there, *strict, *notebooks, cwd=venv.parent, env=env)


def package_files(venv):
    packages = "Lib/site-packages/course_*" if os.name == "nt" else "lib/*/*/course_*"
    assert {path.name for path in venv.glob(packages)} == {"course_cli", "course_runtime", "course_utils"}
    files = (path for path in venv.glob(f"{packages}/**/*") if path.is_file() and path.suffix != ".pyc")
    return {path: sha256(path.read_bytes()).digest() for path in files}


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    return install(build_wheel(copy_course(folder / "source"), folder / "dist").as_uri(), folder / "venv")


def test_lab_lays_out_the_course_and_opens_it(from_wheel, tmp_path):
    before, course = package_files(from_wheel), program(from_wheel, "course")
    with jupyterlab([course, "lab", "내 강의"], tmp_path, tmp_path / "home", environment()) as (fetch, _):
        assert_opens_lesson_00(fetch)
    mine = tmp_path / "내 강의"
    assert len(list(mine.glob("notebooks/*.ipynb"))) == len(list(ROOT.glob("notebooks/*.ipynb")))
    assert (mine / "docs/models.md").is_file()  # lessons link to it
    assert_lessons_pass(from_wheel, mine / "notebooks/00_setup.ipynb", mine / "notebooks/ko/00_setup.ipynb")
    assert re.search(r"^0 of [1-9]\d* exercises solved", run(course, "progress", cwd=mine), re.M)
    run(course, "stamp", "https://git.example/owner/name", cwd=mine)
    assert "course lab" in run(course, "stamp", cwd=tmp_path, status=1)
    assert package_files(from_wheel) == before


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    folder = tmp_path_factory.mktemp("git")
    return install(publish(copy_course(folder / "repository")), folder / "venv")


def test_a_git_url_installs_the_same_files_as_the_wheel(from_wheel, from_git):
    wheel, git = (
        {path.relative_to(venv): digest for path, digest in package_files(venv).items()}
        for venv in (from_wheel, from_git)
    )
    assert wheel == git


@pytest.mark.parametrize("folder", ["notebooks", "notebooks/ko"])
def test_every_lesson_runs(from_wheel, tmp_path, folder):
    before = package_files(from_wheel)
    run(program(from_wheel, "course"), "lab", "--no-open", tmp_path)
    lessons = sorted(tmp_path.glob(f"{folder}/*.ipynb"))
    assert len(lessons) == len(list(ROOT.glob("notebooks/*.ipynb")))
    assert_lessons_pass(from_wheel, *lessons)
    assert package_files(from_wheel) == before


def test_a_kept_notebook_survives_an_upgrade_from_git_and_still_runs(tmp_path):
    repository = copy_course(tmp_path / "repository")
    venv = install(publish(repository), tmp_path / "venv")
    lay_out = [program(venv, "course"), "lab", "--no-open", tmp_path / "mine"]
    run(*lay_out)
    kept = tmp_path / "mine/notebooks/00_setup.ipynb"
    work = kept.read_bytes().replace(b"# 00", b"# My notes on 00", 1)
    assert work != kept.read_bytes()
    kept.write_bytes(work)

    (repository / "data/recordings/smollm3/00_setup.json").write_bytes(b"of no use to the old lesson")
    install(publish(repository), venv)
    assert run(*lay_out).endswith("edition-2:\n  00_setup\n")
    assert kept.read_bytes() == work
    assert_lessons_pass(venv, kept)
