"""classroom/ as an instructor runs it: a real JupyterHub, real Linux logins, two learners."""

import re
import shlex
import subprocess
from itertools import permutations
from pathlib import Path

import pytest

from classroom.learner import Learner
from classroom.trial_hub import HERE, lacking, trial_hub

pytestmark = [pytest.mark.delivery, pytest.mark.skipif(bool(lacking()), reason=lacking())]
ROOM = "http://ollama.invalid:11434"  # only passed on, never contacted


@pytest.fixture(scope="module")
def hub():
    settings = {"OLLAMA_HOST": ROOM, "OPENAI_API_KEY": "the-key-of-the-instructor"}
    settings["COURSE_ENGINE_API_KEY"] = "the-key-of-the-class"
    with trial_hub(2, settings) as hub:
        yield hub


@pytest.fixture(scope="module")
def learners(hub):
    learners = [Learner(hub.url, name) for name in hub.passwords]
    for learner in learners:
        assert learner.log_in(hub.passwords[learner.name])
        assert "/lab/tree/notebooks/00_setup.ipynb" in learner.open_lab()
        learner.start_kernel("notebooks/00_setup.ipynb")
    return learners


def test_a_wrong_password_is_refused(hub):
    first, second = hub.passwords
    assert not Learner(hub.url, first).log_in(hub.passwords[second])
    assert Learner(hub.url, first).log_in(hub.passwords[first])


def test_an_account_outside_the_group_is_refused(hub):
    name, password = hub.outsider
    assert not Learner(hub.url, name).log_in(password)


def test_each_learner_runs_a_lesson_as_themselves(learners):
    for learner in learners:
        output = learner.run_lesson("00_setup")
        assert "recorded replies of" in output
        assert "Call 1" in output
        learner.run("import os, pwd")
        assert learner.value("pwd.getpwuid(os.getuid()).pw_name") == learner.name
        assert learner.value("os.getcwd()").endswith(f"/{learner.name}/course/notebooks")


def test_neither_learner_can_read_the_files_of_the_other(learners):
    notes = {learner: Path(learner.keep_note()) for learner in learners}
    for owner, other in permutations(learners):
        owner.run("from course_utils import scratch; scratch('draft').touch()")
        draft = owner.value("str(scratch('draft'))")
        for path in (notes[owner], notes[owner].parent / "notebooks/00_setup.ipynb", draft):
            assert owner.can_read(str(path))
            assert not other.can_read(str(path))
        assert owner.can_open_note_of(owner.name)
        assert not other.can_open_note_of(owner.name)


def test_a_kernel_is_reached_through_private_sockets(learners):
    owner, other = learners
    owner.run("import ipykernel")
    connection = owner.value("ipykernel.get_connection_info(unpack=True) | {'key': ''}")
    assert connection["transport"] == "ipc"
    assert not other.can_read(str(Path(connection["ip"]).parent))


def test_the_address_of_the_room_reaches_learners_and_only_the_key_of_the_class_does(learners):
    for learner in learners:
        learner.run("import os; from course_utils.providers import ollama_server")
        assert learner.value("ollama_server.address()") == ROOM
        assert learner.value("os.environ.get('OPENAI_API_KEY')") is None
        assert learner.value("os.environ.get('COURSE_ENGINE_API_KEY')") == "the-key-of-the-class"


def test_the_settings_of_one_learner_are_theirs_alone(learners):
    dotenv = {"type": "file", "format": "text", "content": "COURSE_ARXIV_URL=http://127.0.0.1/mine\n"}
    learners[0].api("PUT", "contents/.env", dotenv)
    for learner in learners:
        learner.run("from course_utils import settings; settings.load()")
    found = [learner.value("settings.get('COURSE_ARXIV_URL')") for learner in learners]
    assert found == ["http://127.0.0.1/mine", ""]


def test_edits_survive_a_restart_and_stay_with_their_author(learners):
    author, other = learners
    path = "contents/notebooks/00_setup.ipynb"
    notebook = author.api("GET", path)["content"]
    notebook["cells"][0]["source"] = "My own notes"
    author.api("PUT", path, {"type": "notebook", "content": notebook})
    author.stop_lab()
    author.open_lab()
    author.start_kernel("notebooks/00_setup.ipynb")
    assert author.api("GET", path)["content"]["cells"][0]["source"] == "My own notes"
    assert other.api("GET", path)["content"]["cells"][0]["source"].startswith("# 00")


def test_root_sees_the_progress_of_the_class_and_a_learner_does_not(hub, learners):
    solver, stuck = learners
    for learner, answer in {solver: "cost", stuck: "print"}.items():
        learner.run("from course_utils import check; from course_utils.exercises.checker import find")
        learner.run("cost = find('00_cost').parts[-1]")
        learner.run(f"check('00_cost', {answer})")
    homes = Path(solver.keep_note()).parents[2]
    page = (HERE.parent / "docs/hub.md").read_text(encoding="utf-8")
    documented = re.search(r"^/opt/course-hub/(bin/course progress .*)", page, re.M)[1]
    command = shlex.split(f"{hub.prefix}/{documented.replace('/home', str(homes))}")
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert f"00_cost  1 stuck, 1 solved: {stuck.name}" in shown

    refused = subprocess.run(command, capture_output=True, text=True, user=solver.name, cwd="/", env={})
    assert f"{stuck.name}/course. Permission denied" in refused.stderr
    assert re.search(rf" 1/\d+ +{solver.name}\n", refused.stdout) and "00_cost" not in refused.stdout


def test_a_korean_hub_opens_the_korean_lessons_with_korean_menus():
    with trial_hub(1, {"COURSE_LANG": "ko"}) as hub:
        ((name, password),) = hub.passwords.items()
        learner = Learner(hub.url, name)
        assert learner.log_in(password)
        assert "/lab/tree/notebooks/ko/00_setup.ipynb" in learner.open_lab()
        menus = learner.api("GET", "../lab/api/settings/@jupyterlab/translation-extension:plugin")
        assert menus["schema"]["properties"]["locale"]["default"] == "ko_KR"
        assert "ko_KR" in learner.api("GET", "../lab/api/translations")["data"]
        learner.start_kernel("notebooks/00_setup.ipynb")
        assert learner.run("from course_utils import check; check('00_cost', None)").startswith("풀기 전")
