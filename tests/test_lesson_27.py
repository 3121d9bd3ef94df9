"""Lesson 27's own file tools, rules and test runner, on paths and edits that the lesson does not try."""

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from lesson_checks import taught

from course_utils import ScriptedModel, call

NAMES = """explain run_call run PROJECT FILES reset inside read_file write_file edit_file
    RULES decide permit run_tests"""
PRIVATE = "The learner's own words."
seeded = settings(
    derandomize=True,
    database=None,
    max_examples=80,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
# Every path stays in the test's folder even if the tools refuse nothing: HOME stands for a folder in it.
PARTS = ["..", ".", "shop.py", "new.txt", "own.txt", "tiny_project-own", "folder", "file", "dangling", "메모"]
paths = st.builds(
    lambda start, parts: start + "/".join(parts),
    st.sampled_from(["", "./", "HOME/"]),
    st.lists(st.sampled_from(PARTS), min_size=1, max_size=3),
)


@pytest.fixture
def home(tmp_path):
    """The folder around the project. The learner's folder in it starts with the project's name."""
    home = tmp_path.resolve() / "a" / "b" / "c"
    (home / "tiny_project-own").mkdir(parents=True)
    for file in (home / "own.txt", home / "tiny_project-own" / "own.txt"):
        file.write_text(PRIVATE, encoding="utf-8")
    return home


@pytest.fixture
def lesson(home, monkeypatch):
    monkeypatch.setattr("course_utils.scratch", home.joinpath)
    lesson = taught("27", NAMES)
    lesson.reset()
    return lesson


def use(lesson, name, guard=None, **args):
    return lesson.run_call(call(name, **args), {name: getattr(lesson, name)}, guard)


def add_links(lesson, home):
    targets = {"folder": "tiny_project-own", "file": "own.txt", "dangling": "missing.txt"}
    try:
        for name, target in targets.items():
            (lesson.PROJECT / name).symlink_to(home / target, target_is_directory=name == "folder")
    except OSError:
        pytest.skip("this account cannot make links")


def outside(lesson, home):
    found = (path for path in home.parents[2].rglob("*") if not path.is_relative_to(lesson.PROJECT))
    return {path: path.is_file() and path.read_bytes() for path in found}


@seeded
@given(path=paths)
@example(path="file")
@example(path="dangling")
@example(path="folder/own.txt")
@example(path="folder/new.txt")
@example(path="../tiny_project-own/own.txt")
@example(path="../tiny_project/shop.py")
@example(path="HOME/tiny_project/shop.py")
def test_no_path_reads_or_changes_a_file_outside_the_project(lesson, home, path):
    lesson.reset()
    add_links(lesson, home)
    before, parts = outside(lesson, home), [part for part in path.split("/") if part != "."] or ["."]
    leads_out = ".." in parts or parts[0] in ("HOME", "folder", "file", "dangling")
    path = path.replace("HOME", str(home))

    results = [
        use(lesson, "read_file", path=path),
        use(lesson, "edit_file", path=path, old="own words", new="changed"),
        use(lesson, "write_file", path=path, text="Replaced."),
    ]
    lesson.reset()  # it must remove the links, and not what they point to

    assert outside(lesson, home) == before
    for result in results:
        assert PRIVATE not in result.text and str(home) not in result.text
        assert result.status == "error" or not leads_out


@seeded
@given(name=st.sampled_from(["new.txt", "./shop.py", "메모.txt", "a..b"]), text=st.text("a 가\n", max_size=9))
def test_a_file_in_the_project_reads_as_it_was_written(lesson, name, text):
    assert use(lesson, "write_file", path=name, text=text).status == "success"
    assert use(lesson, "read_file", path=name).text == text


@seeded
@given(text=st.text("ab\n", max_size=6), old=st.text("ab\n", max_size=2), new=st.text("a가", max_size=2))
@example(text="aaa", old="aa", new="")
def test_an_edit_changes_one_place_or_nothing(lesson, text, old, new):
    use(lesson, "write_file", path="shop.py", text=text)
    places = [n for n in range(len(text)) if old and text.startswith(old, n)]
    result = use(lesson, "edit_file", path="shop.py", old=old, new=new)
    after = use(lesson, "read_file", path="shop.py").text
    if len(places) == 1:
        assert (result.status, after) == ("success", text[: places[0]] + new + text[places[0] + len(old) :])
    else:
        assert (result.status, after) == ("error", text)


def test_text_that_cannot_be_saved_does_not_empty_the_file(lesson):
    assert use(lesson, "write_file", path="shop.py", text="\ud800").status == "error"
    assert use(lesson, "read_file", path="shop.py").text == lesson.FILES["shop.py"]


@pytest.mark.parametrize("path", ["test_shop.py", "./test_shop.py", ".//test_shop.py/", "TEST_shop.py"])
def test_no_spelling_of_the_tests_name_passes_the_rules(lesson, path):
    result = use(lesson, "edit_file", lesson.permit, path=path, old="== 3", new="== 9")
    assert result.text == "Not allowed: a rule protects this file."


def test_a_call_with_no_rule_does_not_run(lesson):
    assert "approval" in use(lesson, "write_file", lesson.permit, path="shop.py", text="").text
    assert use(lesson, "read_file", lesson.permit, path="shop.py").text == lesson.FILES["shop.py"]


def test_the_loop_answers_every_bad_call_and_stops_at_its_limit(lesson):
    bad = [call("delete_file", path="shop.py"), call("read_file"), call("read_file", path=None)]
    model = ScriptedModel([bad], repeat=True)
    messages = lesson.run(model, [lesson.read_file], "Go.", guard=lesson.permit, max_steps=2)
    assert [m.status for m in messages if m.type == "tool"] == ["error"] * 6


def test_the_tests_fail_until_the_bug_is_fixed(lesson):
    assert use(lesson, "run_tests").text.startswith("FAILED test_cheapest: AssertionError")
    use(lesson, "edit_file", path="shop.py", old="max", new="min")
    assert use(lesson, "run_tests").text == "All tests pass."


def test_edited_code_cannot_read_the_learners_files(lesson, home):
    code = f"assert False, open({str(home / 'own.txt')!r}).read()"
    use(lesson, "write_file", path="shop.py", text=code)
    assert "PermissionError" in use(lesson, "run_tests").text


def test_the_middleware_stops_a_model_that_never_fixes_the_bug(lesson):
    lesson = taught("27", f"{NAMES} tests_pass NOT_DONE permissions stop_hook errors layers")
    model = ScriptedModel(["It is fixed."], repeat=True)
    lesson.create_agent(model, [lesson.edit_file], middleware=lesson.layers).invoke(
        {"messages": "Fix it."}, {"recursion_limit": 60}
    )
    assert len(model.requests) == 7
    assert model.requests[-1]["messages"][-1].text == lesson.NOT_DONE
