"""The research assistant of lesson 19: it looks things up, and cites only what it really retrieved."""

import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, ToolCallLimitMiddleware, ToolErrorMiddleware
from langchain_core.exceptions import OutputParserException
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall
from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field, ValidationError

from course_utils import CourseError
from course_utils.extras.thinking import without_thinking
from course_utils.tools import arxiv_search, calculator, web_search
from course_utils.tools.papers import bare, find_ids

TOOLS: list[Any] = [web_search, arxiv_search, calculator]
MAX_QUESTION = 2000  # characters
MAX_CONVERSATIONS = 1000  # beyond this, the least recently used one is deleted
TURNS = 3  # how many turns of a conversation are remembered
LIMIT = {"recursion_limit": 40}  # a safety limit: the middleware ends a run well before this

SORT = """Sort the message. "chat" is for greetings and thanks, "research" for every question.
Good morning! -> {"kind": "chat"}
How deep is the Pacific? -> {"kind": "research"}
Thanks a lot. -> {"kind": "chat"}
What is 48 / 6? -> {"kind": "research"}
And who built it? -> {"kind": "research"}"""

RESEARCH = "Use arxiv_search for papers, calculator for arithmetic, and web_search for other facts."

WRITE = """Answer the last message briefly, in JSON, using only the results.
When the answer comes from a page or a paper, write a report, and copy the source of each claim:
{"answer": {"kind": "report", "findings": [{"claim": "A full sentence.", "source": "its URL or arXiv id"}]}}
For a greeting, for arithmetic, or when the results do not hold the answer, write a reply:
{"answer": {"kind": "reply", "text": "A full sentence."}}"""

NO_SOURCE = "I found no source for an answer to that."


class BadQuestion(CourseError):
    """The question is invalid. This is the caller's error, not the model's."""


class Route(BaseModel):
    kind: Literal["chat", "research"]


class Finding(BaseModel):
    claim: str
    source: str


class Report(BaseModel):
    kind: Literal["report"]
    findings: list[Finding] = Field(max_length=3)

    def __str__(self) -> str:
        return "\n".join(f"{finding.claim} [{finding.source}]" for finding in self.findings)


class Reply(BaseModel):
    kind: Literal["reply"]
    text: str

    def __str__(self) -> str:
        return self.text


class Draft(BaseModel):
    answer: Report | Reply


class Outcome(BaseModel):
    """The checked answer, the citations that failed the check, and the calls that the model asked for."""

    answer: Report | Reply
    rejected: list[str]
    calls: list[dict[str, Any]]


def build_researcher(model: BaseChatModel, tools: Sequence[BaseTool], prompt: str) -> Any:
    middleware: list[Any] = [
        ModelCallLimitMiddleware(run_limit=4),
        ToolCallLimitMiddleware(run_limit=6),
        ToolErrorMiddleware(lambda error, request: f"The tool failed with {type(error).__name__}."),
    ]
    return create_agent(model, tools, system_prompt=prompt, middleware=middleware)


def briefing(history: Sequence[BaseMessage], turn: Sequence[BaseMessage]) -> list[tuple[str, str]]:
    """What the writer sees. Its own earlier answers are left out, because a small model repeats them."""
    results = [m for m in turn if m.type == "tool"]
    if len(turn) > 1 and not results:  # the researcher looked nothing up, so it relied on earlier results
        results = [m for m in history if m.type == "tool"]
    parts = {
        "Earlier messages": "\n".join(m.text for m in history if m.type == "human"),
        "Results": "\n\n".join(f"From {m.name}:\n{m.text}" for m in results),
        "Message": turn[0].text,
    }
    return [("system", WRITE), ("user", "\n\n".join(f"{k}:\n{text}" for k, text in parts.items() if text))]


def retrieved(messages: Iterable[Any]) -> set[str]:
    """The sources that the tools themselves named. One that a page only mentions does not count."""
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


def verify(findings: Iterable[Finding], sources: set[str]) -> tuple[list[Finding], list[str]]:
    """The findings that cite a retrieved source, in the form that the tool gave, and the other citations."""
    kept, rejected = [], []
    for finding in findings:
        spellings = [finding.source.strip(), *(f"arXiv:{bare(id)}" for id in find_ids(finding.source))]
        if source := next((name for name in spellings if name in sources), None):
            kept.append(finding.model_copy(update={"source": source}))
        else:
            rejected.append(finding.source)
    return kept, rejected


def remember(history: Sequence[BaseMessage], turn: Sequence[BaseMessage], answer: str) -> list[BaseMessage]:
    """The next history: whole turns only, each ending in the checked answer and not in the model's draft."""
    work = [m for m in turn if not isinstance(m, AIMessage) or m.tool_calls]
    # Claude refuses its earlier thinking in a history that was edited, as this one is.
    messages = [*history, *without_thinking(work), AIMessage(answer)]
    starts = [i for i, message in enumerate(messages) if message.type == "human"]
    return messages[starts[-TURNS:][0] :]


@dataclass
class Conversation:
    history: list[BaseMessage] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)


class Assistant:
    """Safe to share between threads: conversations run in parallel, and each takes one turn at a time."""

    def __init__(self, model: BaseChatModel, tools: Sequence[BaseTool] = TOOLS) -> None:
        # Ollama and OpenAI use this method by default. Current Claude models need it to be named.
        self.router = model.with_structured_output(Route, method="json_schema")
        self.researcher = build_researcher(model, tools, RESEARCH)
        self.writer = model.with_structured_output(Draft, method="json_schema")
        self._conversations: OrderedDict[str, Conversation] = OrderedDict()
        self._lock = threading.Lock()

    def conversation(self, name: str) -> Conversation:
        with self._lock:
            found = self._conversations.setdefault(name, Conversation())
            self._conversations.move_to_end(name)
            if len(self._conversations) > MAX_CONVERSATIONS:
                self._conversations.popitem(last=False)
            return found

    def ask(self, name: str, question: str, on_call: Callable[[ToolCall], object] | None = None) -> Outcome:
        """Take one turn of the named conversation. If it raises, the history is unchanged."""
        if not 0 < len(question := question.strip()) <= MAX_QUESTION:
            raise BadQuestion(f"A question must have between 1 and {MAX_QUESTION} characters.")
        conversation = self.conversation(name)
        with conversation.lock:
            history = conversation.history
            turn: list[BaseMessage] = [HumanMessage(question)]
            if _structured(self.router, [("system", SORT), ("user", question)]).kind == "research":
                turn = self._research(history, turn, on_call)
            answer = _structured(self.writer, briefing(history, turn)).answer
            rejected: list[str] = []
            if isinstance(answer, Report):
                answer.findings, rejected = verify(answer.findings, retrieved([*history, *turn]))
                if not answer.findings:
                    answer = Reply(kind="reply", text=NO_SOURCE)
            conversation.history = remember(history, turn, str(answer))
        calls = [{"name": call["name"], "args": call["args"]} for call in _calls_in(turn)]
        return Outcome(answer=answer, rejected=rejected, calls=calls)

    def _research(
        self,
        history: list[BaseMessage],
        turn: list[BaseMessage],
        on_call: Callable[[ToolCall], object] | None,
    ) -> list[BaseMessage]:
        """Run the researcher, and announce each call as soon as the model asks for it."""
        for state in self.researcher.stream({"messages": [*history, *turn]}, LIMIT, stream_mode="values"):
            announced, turn = len(_calls_in(turn)), state["messages"][len(history) :]
            if on_call:
                for call in _calls_in(turn)[announced:]:
                    on_call(call)
        return turn


def _calls_in(messages: Iterable[BaseMessage]) -> list[ToolCall]:
    return [call for message in messages if isinstance(message, AIMessage) for call in message.tool_calls]


def _structured(model: Any, messages: list[tuple[str, str]]) -> Any:
    """Depending on the provider, a reply of the wrong shape raises, or comes back as None."""
    try:
        parsed = model.invoke(messages)
    except (OutputParserException, ValidationError):
        parsed = None
    if parsed is None:
        raise CourseError("The model's reply did not have the required form. Try a narrower question.")
    return parsed
