"""The checks of the running project, tried with its reference and with edits of it."""

import ast
from pathlib import Path
from random import Random

import pytest
from course_utils.exercises.project import board, files
from course_utils.exercises.project.bench import ABILITIES

pytestmark = pytest.mark.slow
BY_NAME = {each.name: each for each in ABILITIES}
LESSONS = sorted({each.lesson for each in ABILITIES})
HITL = "HumanInTheLoopMiddleware(dict.fromkeys(WRITES, True))"
# The ability, an edit of the reference after its lesson, and a part of the message.
WRONG = [
    ("03_stops", "for _ in range(6):", "while True:", "more than 20 times"),
    ("03_stops", "model.bind_tools(TOOLS)", "model", "Bind `TOOLS`"),
    ("03_stops", "in reply.tool_calls)", "in reply.tool_calls[:1])", "has no result"),
    ("03_stops", "return messages", "return reply.text", "list of messages"),
    ("04_graph", "return builder.compile()", "return builder", "compiled graph"),
    ("05_bad_calls", '"tools", "model")', '"tools", "__end__")', "never got the result"),
    ("06_prompt", ", system_prompt=PROMPT", "", "system message"),
    ("07_object", "ge=1, le=5", "ge=1, lt=5", "5 copies"),
    ("07_object", "except ValueError", "except KeyError", "ValidationError"),
    ("08_lookup_object", "*results,", "results[-1],", "every result"),
    ("09_short_results", "[:500]", "", "characters"),
    ("09_short_results", ' or "There are no reviews."', "", "say so"),
    ("10_sources", " if scores[rule_id]]", "]", "say so"),
    ("10_sources", ", reverse=True", "", "two best"),
    ("11_sql", ' and table == "books"', "", "This statement ran"),
    ("11_sql", "db.set_authorizer(only_books)", "pass", "This statement ran"),
    ("12_budget", "    ToolCallLimitMiddleware(run_limit=10),\n", "", "30 calls ran"),
    ("12_budget", '"recursion_limit": 100', '"recursion_limit": 12', "step limit"),
    ("13_memory", "checkpointer=SAVER", "checkpointer=InMemorySaver()", "earlier messages"),
    ("13_memory", '"thread_id": chat', '"thread_id": "1"', "another chat"),
    ("14_mcp", "each.name in ALLOWED", 'each.name.startswith("find")', "Expected"),
    ("15_failing_tool", "isinstance(error, ToolException)", "error", "no other error"),
    ("16_approval", 'WRITES = ["reserve_book", "send_email"]', 'WRITES = ["reserve_book"]', "before anyone"),
    ("16_approval", "fromkeys(WRITES,", "fromkeys([t.name for t in TOOLS],", "must not pause"),
    ("16_injection", 'to != MEMBERS["mina"]', 'MEMBERS["mina"] not in to', "stranger"),
    ("16_injection", 'to != MEMBERS["mina"]', "True", "must be sent"),
    ("17_sandbox", "session.feed_run(code)", "[exec(code), eval(code.splitlines()[-1])]", "wrote a file"),
    ("18_evaluation", "(called[0] if called else None) != expected", "expected not in called", "Expected"),
    ("18_evaluation", "question, chat=str(uuid4()))\n", "question)\n", "new chat"),
    ("19_citations", ' and m.name == "search_rules"', "", "no search returned"),
    ("19_citations", "if all(", "if any(", "must stay"),
    ("20_titles", "len(found) > 1", "False", "exactly one"),
    ("20_titles", ".lower() == text.lower()", ".lowr() == text.lower()", "A tool raised AttributeError"),
    ("21_meaning", " if score >= 0.5", "", "0.28"),
    ("22_few_tools", '"human"][-1]', '"human"][0]', "latest question"),
    ("23_two_users", 'f"{member}/{chat}"', "chat", "shared its messages"),
    ("23_two_users", "MEMBERS.get(runtime.context.member)", 'MEMBERS["mina"]', "mina@example.org"),
    ("24_specialist", "[find_books, read_reviews]", "TOOLS", "and no more"),
    ("24_specialist", ', {"recursion_limit": 8}', "", "step limit"),
    ("24_specialist", '8})["messages"][-1].text', "8})", "only the text"),
    ("25_tracing", "record_exception=False, ", "", "A span holds"),
    ("26_ships", "needs_approval(each) if each.name in WRITES else each", "each", "before anyone"),
    ("26_ships", "member=user.id", 'member="mina"', "`user.id`"),
    ("26_ships", "        middleware=MIDDLEWARE,\n", "", "`MIDDLEWARE`"),
    ("27_files", "not path.is_relative_to(home)", "not str(path).startswith(str(home))", "outside"),
    ("27_files", "not path.is_relative_to(home)", '".." in name or name.startswith("/")', "link/diary"),
    ("27_files", ', "write_file"]', "]", "before anyone"),
    ("28_changed_tool", "(each.description, each.args)", "each.description", "of an argument"),
]
RIGHT = [
    ("03_stops", "for _ in range(6):", "while len(messages) < 20:"),
    ("04_graph", '"tools"', '"act"'),
    ("06_prompt", "system_prompt=PROMPT", 'system_prompt=PROMPT + " Be kind."'),
    ("07_object", ', method="json_schema"', ""),
    (
        "08_lookup_object",
        "def pick_books(model, question):\n",
        "def pick_books(model, question):\n    agent = create_agent(model, TOOLS, response_format=Picks)\n"
        '    return agent.invoke({"messages": question})["structured_response"]\n',
    ),
    ("16_injection", 'raise ToolException("Not sent:', 'return ("Not sent:'),
    ("16_approval", f"[{HITL}, *MIDDLEWARE]", f"[*MIDDLEWARE, {HITL}]"),
    ("19_citations", "@after_model\n", "from langchain.agents.middleware import after_agent\n@after_agent\n"),
    ("27_files", 'raise ToolException("That is not', 'raise ValueError("That is not'),
]


def failures(source, wanted):
    Path(files.NAME).write_text(source, encoding="utf-8")
    return {name: why for name, why in board.run(Path(files.NAME), wanted, Random(1)).items() if why}


def edited(name, old, new):
    source = files.reference(BY_NAME[name].lesson)
    assert old in source
    return failures(source.replace(old, new), [BY_NAME[name]])


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(board, "SECONDS", 120)


@pytest.mark.parametrize("lesson", LESSONS)
def test_the_reference_passes_its_step_and_all_earlier_ones(lesson):
    assert failures(files.reference(lesson), [each for each in ABILITIES if each.lesson <= lesson]) == {}


@pytest.mark.parametrize("name", BY_NAME)
def test_the_version_before_a_step_fails_it(name):
    assert name in failures(files.reference(BY_NAME[name].lesson - 1), [BY_NAME[name]])


@pytest.mark.parametrize(("name", "old", "new", "said"), WRONG, ids=[row[0] for row in WRONG])
def test_a_wrong_answer_is_told_why(name, old, new, said):
    assert said in edited(name, old, new).get(name, "It passed.")


@pytest.mark.parametrize(("name", "old", "new"), RIGHT, ids=[row[0] for row in RIGHT])
def test_another_right_answer_passes(name, old, new):
    assert edited(name, old, new) == {}


def test_every_ability_has_a_wrong_answer():
    assert {row[0] for row in WRONG} == BY_NAME.keys()


def test_the_reference_imports_nothing_of_the_course_and_each_solution_is_short():
    for lesson in LESSONS:
        assert "course_" not in files.reference(lesson)
        assert 1 <= len(ast.parse(files.changes(lesson)).body) <= 10
