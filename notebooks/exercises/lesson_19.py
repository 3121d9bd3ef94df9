"""Milestones of lesson 19: the parts of a research assistant."""

import re
from collections.abc import Callable
from random import Random
from typing import Annotated, Any

from course_utils.exercises.limits import EACH_RUN, THREAD, with_memory
from fastapi import FastAPI, HTTPException
from fastapi.testclient import TestClient
from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, ToolCallLimitMiddleware, ToolErrorMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool, tool
from langgraph.errors import GraphRecursionError
from pydantic import BaseModel, StringConstraints

from course_utils.exercises.checker import Wrong, exercise, expect, require, trying
from course_utils.extras.thinking import without_thinking
from course_utils.language import tr
from course_utils.scripted import ScriptedModel, call
from course_utils.tools.papers import bare, find_ids

OLD_ID = "arXiv:hep-th/9711200"


def build_researcher(model: BaseChatModel, tools: list[BaseTool], prompt: str) -> Any:
    middleware: list[Any] = [
        ModelCallLimitMiddleware(run_limit=4),
        ToolCallLimitMiddleware(run_limit=6),
        ToolErrorMiddleware(lambda error, request: f"The tool failed with {type(error).__name__}."),
    ]
    return create_agent(model, tools, system_prompt=prompt, middleware=middleware)


@exercise(
    "19_build_researcher",
    build_researcher,
    idea="Each of the three rules is one piece of middleware from lesson 15. A limit can count for a run "
    "or for a thread: which do you need?",
    hint="Give create_agent a system_prompt and three pieces of middleware: ModelCallLimitMiddleware and "
    "ToolCallLimitMiddleware, each with a run_limit, and ToolErrorMiddleware.",
)
def _build_researcher(answer: Any, rng: Random) -> None:
    prompt, secret = f"You are researcher {rng.randint(2, 999)}.", f"key-{rng.randint(1000, 9999)}"
    errors = {kind.__name__: kind(f"Refused {secret}") for kind in (ConnectionError, KeyError)}
    runs: list[str] = []

    def search(query: str) -> str:
        """Look something up."""
        runs.append(query)
        if query in errors:
            raise errors[query]
        return "Found it."

    def run(given: str, *replies: Any, questions: int = 1) -> list[dict[str, Any]]:
        """Ask in one saved conversation, hold each run to the limits, and return what the model was sent."""
        model, counts = ScriptedModel(replies, repeat=True), []
        with trying(given):
            agent = with_memory(answer(model, [tool("web")(search), tool("papers")(search)], prompt))
            for _ in range(questions):
                runs.clear()
                before = len(model.requests)
                try:
                    agent.invoke({"messages": "Find out."}, THREAD)
                except GraphRecursionError:
                    raise Wrong(tr("The run reached the step limit. Limit the model calls to 4.")) from None
                except (ConnectionError, KeyError) as error:
                    if error not in errors.values():
                        raise
                    raise Wrong(
                        tr("A tool's exception ended the run. Turn it into an error result.")
                    ) from None
                asked = len(model.requests) - before
                require(
                    asked <= 4,
                    tr("The model was called {asked} times. Limit the model calls to 4.", asked=asked),
                )
                require(
                    len(runs) <= 6,
                    tr("Count the tool runs: there were {count}, and 6 is the limit.", count=len(runs)),
                )
                counts.append({"model calls": asked, "tool runs": len(runs)})
        expect(
            tr("{given} (questions in one thread: {questions})", given=given, questions=questions),
            counts[:1] * questions,
            counts,
            tr(EACH_RUN),
        )
        return model.requests

    for name in errors:
        given = tr("a tool that raises {error!r}", error=errors[name])
        requests = run(given, call("web", query=name), "Sorry.")
        require(runs, tr("The tool never ran. Give the agent the model and tools that are passed in."))
        first, sent = requests[0]["messages"][0], requests[-1]["messages"]
        expect(
            f"prompt={prompt!r}",
            ("system", prompt),
            (first.type, first.text),
            tr("Set the system prompt."),
        )
        statuses = [m.status for m in sent if m.type == "tool"]
        expect(given, ["error"], statuses, tr("The model must get a result that is marked as an error."))
        leaked = any(secret in m.text for m in sent)
        require(not leaked, tr("Do not send the exception's text to the model: it may contain an API key."))
    calls = [call(name, query=str(n)) for n, name in enumerate(["web", "papers"] * 5)]
    run(tr("a model that never stops calling"), calls[0], questions=2)
    run(tr("one reply with 10 calls"), calls, "Done.")
    run(tr("a model that makes 3 calls in every reply"), calls[:3], questions=2)


def _ids(rng: Random, count: int) -> list[str]:
    """Each ends in 2, so that rstrip("v2") fails on every draw and not just on some."""
    return [f"{rng.randint(15, 25)}0{rng.randint(1, 9)}.{n:04}2" for n in rng.sample(range(1, 2000), count)]


def _urls(rng: Random, count: int) -> list[str]:
    return [f"https://example.org/page-{n}" for n in rng.sample(range(100, 999), count)]


def retrieved(messages: list[Any]) -> set[str]:
    sources = set()
    for message in messages:
        if message.type != "tool" or message.status == "error":
            continue
        for hit in message.text.split("\n\n"):
            if message.name == "web_search" and (page := re.search(r"\nSource: (\S+)\Z", "\n" + hit)):
                sources.add(page[1])
            if message.name == "arxiv_search" and (paper := re.match(r"\[(arXiv:\S+)\]", hit)):
                sources.add(bare(paper[1]))
    return sources


@exercise(
    "19_retrieved",
    retrieved,
    idea="Go from large to small: the messages that count, then the hits in each, then the one place in a "
    "hit where its tool names the source.",
    hint=r'Split each result at "\n\n". For web_search look only at the last line of a hit, and for '
    "arxiv_search only at the start of its first line. message.name says which tool it was.",
)
def _retrieved(answer: Any, rng: Random) -> None:
    (a, b), (one, two) = _urls(rng, 2), _ids(rng, 2)

    def result(name: str, text: str, status: str = "success") -> ToolMessage:
        return ToolMessage(text, name=name, status=status, tool_call_id="1")

    pages = result("web_search", f"A page\nSome text.\nSource: {a}\n\nAnother\nMore text.\nSource: {b}")
    papers = result("arxiv_search", f"[arXiv:{one}] A paper\nText.\n\n[arXiv:{two}] Another\nText.")
    cases: list[tuple[list[BaseMessage], set[str], str]] = [
        ([pages], {a, b}, tr("Take the source of every hit.")),
        ([papers, pages], {a, b, f"arXiv:{one}", f"arXiv:{two}"}, tr("Read every result, of both tools.")),
        (
            [result("arxiv_search", f"[arXiv:{one}v2] A paper\nText.")],
            {f"arXiv:{one}"},
            tr("Remove the version."),
        ),
        (
            [result("arxiv_search", f"[{OLD_ID}v12] A paper\nText.")],
            {OLD_ID},
            tr("An old arXiv id has this form."),
        ),
        ([result("web_search", f"A page\nSource: {a}/v2")], {f"{a}/v2"}, tr("Keep a URL as it is.")),
        (
            [result("notes", pages.text), result("notes", papers.text)],
            set(),
            tr("Only the two search tools count."),
        ),
        ([result("arxiv_search", papers.text, "error")], set(), tr("An error retrieved nothing.")),
        (
            [result("calculator", "391"), result("web_search", "No pages match.")],
            set(),
            tr("These results name no source."),
        ),
        ([HumanMessage(pages.text), AIMessage(papers.text)], set(), tr("Only a tool can retrieve a source.")),
        ([result("web_search", f"Refused\nSource: {a}", "error")], set(), tr("An error retrieved nothing.")),
        (
            [
                result("web_search", f"[arXiv:{two}] A page\nSource: {b}\nSource: {a}"),
                result("arxiv_search", f"[arXiv:{one}] A paper\nIt follows\n[arXiv:{two}].\nSource: {b}"),
            ],
            {a, f"arXiv:{one}"},
            tr("A source that a page or a paper only mentions was not retrieved."),
        ),
    ]
    for messages, wanted, why in cases:
        given = repr([(m.name or m.type, str(m.text)) for m in messages])
        with trying(given):
            got = answer(messages)
            require(isinstance(got, set | frozenset), tr("Return a set of strings."))
        expect(given, sorted(wanted), sorted(got, key=str), why)


def verify(findings: list[Any], sources: set[str]) -> tuple[list[Any], list[str]]:
    kept, rejected = [], []
    for finding in findings:
        spellings = [finding.source.strip(), *(f"arXiv:{bare(id)}" for id in find_ids(finding.source))]
        if source := next((name for name in spellings if name in sources), None):
            kept.append(finding.model_copy(update={"source": source}))
        else:
            rejected.append(finding.source)
    return kept, rejected


class Finding(BaseModel):
    claim: str
    source: str


@exercise(
    "19_verify",
    verify,
    idea="An arXiv id can be written in many forms, and a URL in only one. Convert a citation to the form "
    "that `sources` uses before you compare.",
    hint="For each finding, list the forms of its source: the text as it is, and 'arXiv:' + bare(id) for "
    "each id that find_ids sees in it. Keep the finding if one of them is in sources.",
)
def _verify(answer: Any, rng: Random) -> None:
    (url, unseen), (id, invented, listed) = _urls(rng, 2), _ids(rng, 3)
    paper, page, link = f"arXiv:{id}", f"https://arxiv.org/abs/{listed}", f"arxiv.org/abs/{invented}v2"
    sources, near = [url, page, paper, OLD_ID], [url[:-1], url + "0", url + "/", url.replace("page", "PAGE")]
    cases: list[tuple[list[str], list[str], list[str], str]] = [
        (
            [url, unseen, paper],
            [url, paper],
            [unseen],
            tr("Check each finding separately, and keep the order."),
        ),
        ([f"arXiv:{invented}", ""], [], [f"arXiv:{invented}", ""], tr("Neither source was retrieved.")),
        (near, [], near, tr("A URL that is nearly the same is another page.")),
        (
            [id, f"https://arxiv.org/abs/{id}v2"],
            [paper, paper],
            [],
            tr("Accept any form of an id, and cite the form that is in sources."),
        ),
        ([f"{OLD_ID}v3"], [OLD_ID], [], tr("find_ids also recognises old ids.")),
        ([link, link], [], [link, link], tr("List each rejected source exactly as its finding wrote it.")),
        ([page], [page], [], tr("This URL is in sources, although it also contains an arXiv id.")),
    ]
    for cited, good, bad, why in cases:
        findings = [Finding(claim=f"Claim {n}.", source=source) for n, source in enumerate(cited)]
        given = tr("findings that cite {cited}, sources {sources}", cited=cited, sources=sources)
        with trying(given):
            got = answer(findings, set(sources))
            require(isinstance(got, tuple) and len(got) == 2, tr("Return a pair: (kept, rejected)."))
            require(
                all(hasattr(f, "claim") for f in got[0]), tr("kept must contain findings, not only sources.")
            )
        expect(given, (good, bad), ([f.source for f in got[0]], got[1]), why)
        claims = [f"Claim {n}." for n, source in enumerate(cited) if source not in bad]
        expect(given, claims, [f.claim for f in got[0]], tr("Each finding keeps its own claim."))


def remember(history: list[BaseMessage], turn: list[BaseMessage], answer: str) -> list[BaseMessage]:
    work = [m for m in turn if not isinstance(m, AIMessage) or m.tool_calls]
    # Claude refuses its earlier thinking in a history that was edited, as this one is.
    messages = [*history, *without_thinking(work), AIMessage(answer)]
    starts = [i for i, message in enumerate(messages) if message.type == "human"]
    return messages[starts[-3:][0] :]


@exercise(
    "19_remember",
    remember,
    idea="Do it in two steps: build the whole new history, then shorten it. Which kind of message starts a "
    "turn?",
    hint="Build a new list: the history, the turn without any AIMessage that has no tool_calls, and "
    "AIMessage(answer). Then cut at the third human message from the end, if there are that many.",
)
def _remember(answer: Any, rng: Random) -> None:
    def outline(messages: list[Any]) -> list[str]:
        return [f"{m.type}: {m.text}{'(calls)' if getattr(m, 'tool_calls', None) else ''}" for m in messages]

    turns: list[list[BaseMessage]] = []
    for number, size in enumerate([2, 0, 1, 3, 1], rng.randint(10, 90)):
        calls = [call("web_search", query="x") for _ in range(size)]
        results = [ToolMessage(f"result {number}", tool_call_id=c["id"]) for c in calls]
        question, draft = HumanMessage(f"question {number}"), AIMessage("unchecked draft")
        work = [AIMessage("Let me see." if size == 2 else "", tool_calls=calls), *results] if calls else []
        early = [draft.model_copy()] if size == 3 else []
        turn = [question, *early, *work, draft] if calls else [question]
        history = [message for earlier in turns for message in earlier]
        before = outline(history)
        given = tr("{count} earlier turns, then {turn}", count=len(turns), turn=outline(turn))
        turns.append([question, *work, AIMessage(f"answer {number}")])
        with trying(given):
            got = answer(history, turn, f"answer {number}")
            listed = isinstance(got, list) and all(isinstance(m, BaseMessage) for m in got)
            require(listed, tr("Return a list of messages."))
            require(outline(history) == before, tr("Leave the old history unchanged: build a new list."))
            require("ai: unchecked draft" not in outline(got), tr("Remove the researcher's unchecked draft."))
        wanted = [message for kept in turns[-3:] for message in kept]
        expect(given, outline(wanted), outline(got), tr("Keep the last 3 turns whole, each with its answer."))


def make_app(ask: Callable[[str, str], str]) -> FastAPI:
    class Question(BaseModel):
        conversation: str
        message: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]

    app = FastAPI()

    @app.post("/chat")
    def chat(question: Question) -> dict[str, str]:
        try:
            return {"answer": ask(question.conversation, question.message)}
        except Exception:
            raise HTTPException(503, "The model is not available. Try again.") from None

    return app


@exercise(
    "19_make_app",
    make_app,
    idea="There are two kinds of failure, with two places to handle them: bad input before your function "
    "runs, and an outage inside it.",
    hint="Start from the echo service. Put the limits in the request's model, so that FastAPI rejects bad "
    "input before your function runs, and put try/except around ask.",
)
def _make_app(answer: Any, rng: Random) -> None:
    name, secret = f"chat-{rng.randint(100, 999)}", f"key-{rng.randint(1000, 9999)}"
    errors = {kind.__name__: kind(f"Refused {secret}") for kind in (ConnectionError, ValueError, KeyError)}
    asked: list[str] = []

    def ask(conversation: str, message: str) -> str:
        asked.append(message)
        if message in errors:
            raise errors[message]
        return f"{conversation} said {message}"

    with trying("make_app(ask)"):
        app = answer(ask)
    require(isinstance(app, FastAPI), tr("Return the FastAPI application."))
    for message in ("How are you?", "x", "가" * 2000):
        given = tr("a message of {count} characters in conversation {name}", count=len(message), name=name)
        with trying(given):
            got = TestClient(app).post("/chat", json={"conversation": name, "message": message})
        why = tr("POST /chat must accept this. It answered: {text}", text=got.text[:300])
        expect(given, 200, got.status_code, why)
        expect(given, {"answer": f"{name} said {message}"}, got.json(), tr("Return what ask returns."))
    asked.clear()
    client = TestClient(app, raise_server_exceptions=False)
    for given, body in [
        (tr("an empty message"), {"conversation": name, "message": ""}),
        (tr("a message of spaces"), {"conversation": name, "message": "   "}),
        (tr("a message of 2001 characters"), {"conversation": name, "message": "x" * 2001}),
        (tr("a message that is a list"), {"conversation": name, "message": ["Hello"]}),
        (tr("a conversation that is a list"), {"conversation": [name], "message": "Hello"}),
        (tr("a request with no conversation"), {"message": "Hello"}),
        (tr("a request with no message"), {"conversation": name}),
    ]:
        status = client.post("/chat", json=body).status_code
        require(
            400 <= status < 500,
            tr("Reject {given} with a 4xx. The status was {status}.", given=given, status=status),
        )
        require(not asked, tr("Reject {given} before it reaches ask.", given=given))
    for kind in errors:
        got = client.post("/chat", json={"conversation": name, "message": kind})
        expect(
            tr("ask raises {kind}", kind=kind),
            503,
            got.status_code,
            tr("Report any exception from ask with status 503."),
        )
        require(
            secret not in got.text,
            tr("Do not send the exception's text to the caller: it may contain an API key."),
        )


def make_ask(model: BaseChatModel, prompt: str) -> Callable[[str, str], str]:
    histories: dict[str, list[BaseMessage]] = {}

    def ask(conversation: str, message: str) -> str:
        messages = [*histories.get(conversation, []), HumanMessage(message)]
        reply = model.invoke([SystemMessage(prompt), *messages])
        histories[conversation] = [*messages, reply][-4:]
        return reply.text

    return ask


@exercise(
    "19_make_ask",
    make_ask,
    idea="There are three bugs. How many lists are there for two conversations? What has already changed "
    "when the model raises? What is lost first when the history is cut?",
    hint="Keep the prompt out of the history, and add it to each request. Build a new list for the request, "
    "and store its last four messages, with the reply, only after the model has answered.",
)
def _make_ask(answer: Any, rng: Random) -> None:
    prompt, first = f"You are assistant {rng.randint(2, 999)}.", rng.randint(10, 90)
    steps = [(name, f"question {n}", f"answer {n}") for n, name in enumerate("ABAAAAAB", first)]
    outage = ConnectionError("No answer")
    model = ScriptedModel([outage if n in (2, 5) else reply for n, (_, _, reply) in enumerate(steps)])
    with trying("make_ask(model, prompt)"):
        ask = answer(model, prompt)
        require(callable(ask), tr("Return the function ask."))
    kept: dict[str, list[tuple[str, str]]] = {"A": [], "B": []}
    for n, (name, question, reply) in enumerate(steps):
        asked = ", ".join(f"{who}: {text}" for who, text, _ in steps[: n + 1])
        given = tr(
            "{asked}. The model fails at questions {first} and {second}",
            asked=asked,
            first=first + 2,
            second=first + 5,
        )
        with trying(given):
            try:
                got = ask(name, question)
            except ConnectionError:
                got = None
        why = tr("Return the reply's text, and let the model's exception propagate.")
        expect(given, None if n in (2, 5) else reply, got, why)
        sent = [(m.type, str(m.text)) for m in model.requests[-1]["messages"]]
        why = tr("Send the prompt, this conversation's last two complete turns, and the new message.")
        expect(given, [("system", prompt), *kept[name][-4:], ("human", question)], sent, why)
        kept[name] += [("human", question), ("ai", reply)] if got else []
