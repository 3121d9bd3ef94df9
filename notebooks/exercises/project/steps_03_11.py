"""The project's checks for lessons 03 to 11: the loop, typed answers, and tools that read."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langgraph.errors import GraphRecursionError

from course_utils.errors import CourseError
from course_utils.exercises.checker import expect, require, trying
from course_utils.language import msg, tr
from course_utils.scripted import ScriptedModel, call

from .bench import Bench, Reactive, ability, calling, last_read, results


@ability(
    "03_stops",
    msg("Runs its tools, and stops"),
    msg(
        "Start from this lesson's `run_agent`. Your model has no tools yet, so use "
        "`model.bind_tools(TOOLS)`, and make the dictionary of tools inside `ask`."
    ),
)
def _stops(agent: Bench) -> None:
    (one, first), (two, second) = agent.book(), agent.book()
    answer = agent.word()
    shelves = [call("check_shelf", book_id=one), call("check_shelf", book_id=two)]
    model = ScriptedModel([call("find_books", text=first["title"]), shelves, answer])
    with trying(given := tr("a model that makes one call, then two calls, and then answers")):
        expect(given, answer, agent.ask(model)[-1].text, tr("The last message must be the model's answer."))
        require(all(each["tools"] for each in model.requests), tr("Bind `TOOLS` to the model."))
        facts = [first["author"], str(first["copies"]), str(second["copies"])]
        require(all(fact in last_read(model) for fact in facts), tr("The model must get every result."))
    model = ScriptedModel([call("check_shelf", book_id=one) for _ in range(21)])
    with trying(tr("a model that never stops calling tools")):
        with suppress(GraphRecursionError, CourseError):  # the second is the end of the script
            agent.ask(model)
        require(len(model.requests) <= 20, tr("Your agent asked the model more than 20 times."))


@ability(
    "04_graph",
    msg("Runs as a graph"),
    msg(
        "Define the two nodes and the router inside `build`, so that they can use `model`. Then `ask` is "
        'one line: invoke `build(model)` with a `recursion_limit`, and return its `"messages"`.'
    ),
)
def _graph(agent: Bench) -> None:
    script = [call("check_shelf", book_id=agent.book()[0]), "Done."]
    graph = agent["build"](ScriptedModel(script))
    require(hasattr(graph, "stream"), tr("`build` must return a compiled graph."))
    with trying(given := tr("a model that makes one call, and then answers")):
        steps = graph.stream({"messages": [("user", "Is it in?")]}, stream_mode="updates", **agent.options())
        added = [(update or {}).get("messages") for step in steps for update in step.values()]
        kinds = [(each[-1] if isinstance(each, list) else each).type for each in added if each]
        expect(given, ["ai", "tool", "ai"], kinds, tr("The model and the tools must be separate steps."))
        other = ScriptedModel([answer := agent.word()])
        build = agent["build"]
        agent.replace("build", lambda model, *more, **named: build(other, *more, **named))
        require(agent.ask(ScriptedModel(script))[-1].text == answer, tr("`ask` must run `build(model)`."))


@ability(
    "05_bad_calls",
    msg("Lets the model correct a bad call"),
    msg("`ToolNode(TOOLS)` takes the place of your tool node, and `tools_condition` that of your router."),
)
def _bad_calls(agent: Bench) -> None:
    book_id, book = agent.book()
    calls = [call(agent.word()), call("check_shelf", id=book_id), call("check_shelf", book_id=book_id)]
    model = ScriptedModel([*calls, "Done."])
    with trying(given := tr("a call of an unknown tool, one with a wrong argument, and a correct one")):
        agent.ask(model)
        statuses = [each.status for each in results(model)]
        expect(given, ["error", "error", "success"], statuses, tr("Each bad call must get an error result."))


@ability(
    "06_prompt",
    msg("Follows a system prompt"),
    msg("`build` becomes one line: `return create_agent(model, TOOLS, system_prompt=PROMPT)`."),
)
def _prompt(agent: Bench) -> None:
    require(agent.replace("PROMPT", prompt := agent.word()), tr("`PROMPT` is empty."))
    model = ScriptedModel([call("check_shelf", book_id=agent.book()[0]), "Done."])
    agent.ask(model)
    starts = [request["messages"][0] for request in model.requests]
    require(
        starts and all(each.type == "system" and prompt in each.text for each in starts),
        tr("Every request must start with a system message that holds `PROMPT`."),
    )


@ability(
    "07_object",
    msg("Turns a message into a checked object"),
    msg(
        "Write `copies: int = Field(ge=1, le=5)`. Invoke `model.with_structured_output(Wish)` in a `try`, "
        "and return `None` after a `ValueError`."
    ),
)
def _object(agent: Bench) -> None:
    read_wish = agent["read_wish"]
    for copies in (1, 5, 0, 6):
        title, text = agent.word(), f"Please buy {agent.word()}."
        model = ScriptedModel([{"title": title, "copies": copies}], repeat=True)
        with trying(given := tr("a model that fills in {copies} copies", copies=copies)):
            wish = read_wish(model, text)
            got = (wish.title, wish.copies) if isinstance(wish, agent["Wish"]) else wish
            expect(given, (title, copies) if 1 <= copies <= 5 else None, got)
            require(text in last_read(model), tr("The model must get the user's message."))


@ability(
    "08_lookup_object",
    msg("Looks facts up, and returns an object"),
    msg(
        'Take each message of `ask(model, question)` whose `type` is `"tool"`. Join their texts and the '
        "question, and give that to `model.with_structured_output(Picks)`."
    ),
)
def _lookup_object(agent: Bench) -> None:
    books, question = dict([agent.book(), agent.book()]), f"Which books suit {agent.word()}?"

    def respond(messages: Any, tools: list[str]) -> Any:
        if not model.requests:
            return [call("find_books", text=book["title"]) for book in books.values()]
        return call("Picks", book_ids=[*books]) if "Picks" in tools else "I found them."

    model = Reactive(replies=[], respond=respond)
    with trying(given := tr("a model that looks up two books at once")):
        picks = agent["pick_books"](model, question)
        expect(given, [*books], picks.book_ids if isinstance(picks, agent["Picks"]) else picks)
        require(all(each in last_read(model) for each in books), tr("The model must get every result."))
        require(question in last_read(model), tr("The model must get the user's message."))


@ability(
    "09_short_results",
    msg("Keeps a long result short"),
    msg(
        'Use `@tool(response_format="content_and_artifact")`, and return a pair: the joined reviews, cut '
        "with `[:500]`, and the list itself. `REVIEWS.get(book_id, [])` handles a book with no reviews."
    ),
)
def _short_results(agent: Bench) -> None:
    book_id, _ = agent.book()
    with calling("read_reviews", book_id=book_id):
        said = agent.use("read_reviews", {"book_id": book_id}).text
        require(said.strip(), tr("If nothing is found, the result must say so in words."))
        reviews = agent["REVIEWS"][book_id] = [f"{agent.word()} {'is good. ' * 30}" for _ in range(9)]
        result = agent.use("read_reviews", {"book_id": book_id})
        require(any(each[:9] in result.text for each in reviews), tr("The result holds no review."))
        require(len(result.text) <= 500, tr("The result has {count} characters.", count=len(result.text)))
        require(result.artifact == reviews, tr("The artifact must be the list of all the reviews."))


@ability(
    "10_sources",
    msg("Finds rules, and names its sources"),
    msg(
        "A rule's score is `len(words(query) & words(text))`. Sort the ids by score, take two, and drop "
        'any whose score is 0. Write each as `f"[{rule_id}] {RULES[rule_id]}"`.'
    ),
)
def _sources(agent: Bench) -> None:
    one, two, three, fact = (agent.word() for _ in range(4))
    ids = [agent.rule(text) for text in (one, one, f"{one} {two}", f"{one} {two} {three} {fact}")]
    with calling("search_rules", query=(query := f"{three} {two} {one}")):
        text = agent.use("search_rules", {"query": query}).text
        found = [each for each in ids if each in text]
        expect(query, ids[2:], found, tr("Return the two best rules, each with its id in square brackets."))
        require(fact in text, tr("The result must hold the text of the rule."))
    with calling("search_rules", query=(query := agent.word())):
        text = agent.use("search_rules", {"query": query}).text
        require(
            text.strip() and "[R" not in text, tr("If nothing is found, the result must say so in words.")
        )


@ability(
    "11_sql",
    msg("Runs the model's SQL safely"),
    msg(
        "Give `db.set_authorizer` a function that allows `SQLITE_SELECT`, `SQLITE_FUNCTION`, and "
        '`SQLITE_READ` when its second argument is `"books"`. Catch `sqlite3.Error`, and return its text.'
    ),
)
def _sql(agent: Bench) -> None:
    title, email = agent.word(), f"{agent.word()}@example.org"
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        file, copy = Path(folder, "library.db"), Path(folder, "copy.db")
        with closing(sqlite3.connect(file)) as db, db:
            db.executescript("CREATE TABLE books (title, author, copies); CREATE TABLE members (name, email)")
            db.execute("INSERT INTO books VALUES (?, 'Nobody', 1)", [title])
            db.execute("INSERT INTO members VALUES ('tom', ?)", [email])
        before = file.read_bytes()
        agent.replace("open_database", lambda: sqlite3.connect(file, isolation_level=None))
        with calling("query_books", sql=(sql := "select upper(title) from books")):
            text = agent.use("query_books", {"sql": sql}).text
            require(title.upper() in text, tr("Run the query on `open_database()`, and return its rows."))
        for sql in ["SELECT email FROM books, MEMBERS", "DELETE FROM books", f"VACUUM INTO '{copy}'"]:
            with calling("query_books", sql=sql):
                text = agent.use("query_books", {"sql": sql}).text
                is_safe = email not in text and file.read_bytes() == before and not copy.exists()
                require(is_safe, tr("This statement ran. Allow nothing but reading the table `books`."))
