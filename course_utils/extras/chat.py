"""`chat_panel()`: talk to an agent in a notebook. Works with ipywidgets 7 and 8."""

import asyncio
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import ipywidgets as widgets
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage

from .. import settings
from ..display import AMBER, RED, Box, conversation, ending
from ..errors import CourseError, redact, shorten
from ..failures import explain
from ..language import msg, tr

STEP_LIMIT = 10
MAX_LENGTH = 4000  # characters in one message
PAUSE = 0.2  # seconds between two drawings of a reply that is arriving
TEXT_WAIT = 5  # seconds for which an Enter waits for its text
GO_LIVE = msg("To ask anything, run go_live() in a cell.")
ENDED = msg("This recorded conversation ends here. Press Reset to start another. {advice}")
ONLY_RECORDED = msg("The model is recorded, so it answers only this lesson's questions. {advice}")
PAUSED = msg("The agent paused to ask for approval, which this panel cannot give. Lesson 13's chat() can.")
ASYNC = msg("If the agent has async parts, such as MCP tools, use lesson 13's achat(): this panel is sync.")


def chat_panel(agent: Any, conversations: Sequence[Sequence[str]] = ()) -> "ChatPanel":
    """A chat panel for an agent that has a checkpointer.

    `conversations` are lists of questions that the lesson has recorded. A recorded reply fits only the
    history that it was recorded with, so the panel offers each question after those that came before it.
    """
    if not getattr(agent, "checkpointer", None):
        raise CourseError("A chat needs memory. Build the agent with checkpointer=InMemorySaver().")
    if any(isinstance(questions, str) for questions in conversations):
        raise CourseError('Give each conversation as a list of questions: [["Hello", "And then?"], ["Hi"]].')
    return ChatPanel(agent, conversations)


class ChatPanel(widgets.VBox):
    def __init__(self, agent: Any, conversations: Sequence[Sequence[str]]) -> None:
        super().__init__(layout={"max_width": "900px"})
        self.agent = agent
        self.conversations = [list(questions) for questions in conversations]
        self.transcript = widgets.VBox()  # one widget for each turn, because a change sends all of its text
        self.note = widgets.HTML()  # advice, or the reply that is still arriving
        self.offers = widgets.HBox(layout={"flex_flow": "row wrap"})
        self.box = widgets.Text(
            placeholder=tr("Type a message"), continuous_update=False, layout={"flex": "1"}
        )
        self.send_button = widgets.Button(description=tr("Send"), button_style="primary")
        self.reset_button = widgets.Button(description=tr("Reset"))
        self._send_before = 0.0  # not 0 while an Enter waits for its text
        self._timer: asyncio.TimerHandle | None = None
        self.box.on_msg(self._on_enter)
        self.box.observe(self._take_if_entered, "value")
        self.send_button.on_click(self._submit)
        self.reset_button.on_click(lambda _: self.reset())
        row = widgets.HBox([self.box, self.send_button, self.reset_button])
        self.children = [self.transcript, self.note, self.offers, row]
        self.reset()

    def __repr__(self) -> str:
        return tr("A chat panel. Run this cell in JupyterLab to use it.")

    def reset(self) -> None:
        """Start a new conversation, on a new thread."""
        self._saved: dict[str, Any] = {}  # the checkpoint after the last turn that went well
        self._asked: list[str] = []
        self._queue: list[str] = []  # taken from the box, and not yet sent
        self.transcript.children = []
        self._offer()

    def ask(self, text: str) -> bool:
        """Send a message, and say whether it was answered. A turn that fails is shown, then forgotten."""
        turn: list[BaseMessage] = [HumanMessage(shorten(text, MAX_LENGTH))]
        self.transcript.children = [*self.transcript.children, widgets.HTML()]
        self.offers.children, self.send_button.disabled = [], True
        try:
            self._stream(text, turn)
        except (Exception, KeyboardInterrupt) as error:
            self._draw([*conversation(turn), Box(tr("Error"), _reason(error), RED, code=True)])
            return False
        finally:
            self.send_button.disabled = False
            self._offer()
        return True

    def _stream(self, text: str, turn: list[BaseMessage]) -> None:
        if len(text) > MAX_LENGTH:
            raise CourseError("A message can have at most {limit} characters.", limit=MAX_LENGTH)
        start = self._saved or {"thread_id": str(uuid4())}
        config = {"configurable": dict(start), "recursion_limit": STEP_LIMIT}
        words, drawn_at, from_a_server = "", 0.0, set()
        for mode, event in self.agent.stream(
            {"messages": turn[:]}, config, stream_mode=["messages", "values"]
        ):
            if mode == "values" and "messages" in event:
                last = max(i for i, message in enumerate(event["messages"]) if message.type == "human")
                turn[:], words = event["messages"][last:], ""
                self._draw(conversation(turn))
                self.note.value = tr("Waiting for the model...")
            elif mode == "messages" and isinstance(chunk := event[0], AIMessageChunk):
                if event[1].get("ls_provider") in ("ollama", "openai", "anthropic"):
                    from_a_server.add(chunk.id)
                words += chunk.text
                if words and time.monotonic() >= drawn_at + PAUSE:
                    self.note.value, drawn_at = conversation([AIMessage(words)])[0].html(), time.monotonic()
        # The clients do not notice a stream that stops before it says why the reply ended.
        if any(message.id in from_a_server and not ending(message) for message in turn):
            warning = Box(tr("Cut off?"), tr("The server did not say that this reply was complete."), AMBER)
            self._draw([*conversation(turn), warning])
        state = self.agent.get_state({"configurable": {"thread_id": start["thread_id"]}})
        if state.next:
            questions = [shorten(redact(str(each.value)), 300) for each in state.interrupts]
            asked = [tr("It asks: {question}", question=question) for question in questions]
            raise CourseError(" ".join([tr(PAUSED), *asked]))
        self._saved = state.config["configurable"]
        self._asked.append(text)

    def _draw(self, boxes: list[Box]) -> None:
        self.transcript.children[-1].value = "".join(box.html() for box in boxes)

    def _on_enter(self, _box: object, content: dict[str, Any], _buffers: object) -> None:
        """The browser reports Enter first and the text afterwards, but only if the text has changed."""
        if content.get("event") == "submit":
            self._take_if_entered()  # an earlier Enter that got no new text was for the text in the box
            if self._timer:
                self._timer.cancel()
            self._send_before = time.monotonic() + TEXT_WAIT
            self._timer = asyncio.get_running_loop().call_later(0.5, self._take_if_entered)

    def _take_if_entered(self, _change: object = None) -> None:
        """The text also arrives when the box loses the focus, and that must not send it."""
        if time.monotonic() < self._send_before and self._take():
            # Until this call returns, the browser holds back the box's changes, and keeps only the last.
            asyncio.get_running_loop().call_later(0.05, self._send_queue)

    def _submit(self, _button: object = None) -> None:
        self._take()
        self._send_queue()

    def _take(self) -> bool:
        if not (typed := self.box.value).strip():
            return False
        self._send_before, self.box.value = 0.0, ""
        self._queue.append(typed)
        return True

    def _send_queue(self) -> None:
        while self._queue:
            typed, text_is_due = self._queue.pop(0), time.monotonic() < self._send_before
            with _interruptible():
                answered = self.ask(typed.strip())
            if text_is_due:  # the next message could not arrive during this reply
                self._send_before = time.monotonic() + TEXT_WAIT
            elif not answered and not self.box.value:
                self.box.value = typed

    def _offer(self) -> None:
        done = len(self._asked)
        following = [c[done] for c in self.conversations if len(c) > done and c[:done] == self._asked]
        self.offers.children = [self._button(question) for question in dict.fromkeys(following)]
        if not settings.recorded():
            self.note.value = ""
        elif following:
            self.note.value = tr("The model is recorded. It can answer:")
        else:
            self.note.value = tr(ENDED if done else ONLY_RECORDED, advice=tr(GO_LIVE))

    def _button(self, question: str) -> widgets.Button:
        button = widgets.Button(description=question, layout={"width": "auto"})
        # A second click may be on its way when the first has already changed what is on offer.
        button.on_click(lambda _: button in self.offers.children and self.ask(question))
        return button


@contextmanager
def _interruptible() -> Iterator[None]:
    """The kernel ignores Interrupt between two requests, which is when a reply to Enter is written."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _reason(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return tr("Interrupted.")
    if hasattr(error, "_render_traceback_"):  # the course's own errors, and failed model requests
        return explain(error)
    said = f"{type(error).__name__}: {shorten(redact(str(error)), 400)}"
    return (
        f"{said}\n{tr(ASYNC)}" if isinstance(error, NotImplementedError | asyncio.InvalidStateError) else said
    )
