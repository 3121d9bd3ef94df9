"""`chat_panel()`: talk to an agent in a notebook. Works with ipywidgets 7 and 8."""

import asyncio
import threading
import time
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

import ipywidgets as widgets
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage
from traitlets import Unicode

from .. import settings
from ..display import AMBER, RED, Box, conversation, ending
from ..errors import CourseError, redact, shorten
from ..failures import explain
from ..language import msg, tr

STEP_LIMIT = 10
MAX_LENGTH = 4000  # characters in one message
PAUSE = 1.0  # seconds, at most, for which words that keep arriving stay undrawn
GO_LIVE = msg("To ask anything, run go_live() in a cell.")
PAUSED = msg("The agent paused to ask for approval, which this panel cannot give. Lesson 13's chat() can.")
ASYNC_ONLY = msg(
    "If the agent has async parts, such as MCP tools, use lesson 13's achat(): this panel is sync."
)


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


class Transcript(widgets.Box):
    """One widget for each turn, because any change sends a widget's whole text to the browser again."""

    children: list[widgets.HTML]
    value = Unicode()  # all the HTML on view; this copy is not sent

    def __init__(self) -> None:
        super().__init__(layout={"flex_flow": "column"})
        self._words = widgets.HTML()  # the reply that is still arriving

    def clear(self) -> None:
        old, self.children, self.value = self.children[:-1], [], ""
        for turn in old:
            turn.close()

    def begin_turn(self) -> None:
        self.children = [*self.children[:-1], widgets.HTML(), self._words]

    def draw(self, boxes: list[Box]) -> None:
        """Replace the last turn."""
        self.children[-2].value = "".join(box.html() for box in boxes)
        self._put("")

    def draw_words(self, words: str) -> None:
        """Draw a reply again only when it has grown by an eighth, so that the traffic stays in proportion."""
        if len(words) > self._length * 9 / 8 or time.monotonic() > self._time + PAUSE:
            self._put(words)

    def _put(self, words: str) -> None:
        self._length, self._time = len(words), time.monotonic()
        self._words.value = conversation([AIMessage(words)])[0].html() if words else ""
        self.value = "".join(child.value for child in self.children)


class ChatPanel(widgets.VBox):
    def __init__(self, agent: Any, conversations: Sequence[Sequence[str]]) -> None:
        super().__init__(layout={"max_width": "900px"})
        self.agent = agent
        self.conversations = [list(questions) for questions in conversations]
        self.transcript, self.note = Transcript(), widgets.HTML()
        self.offers = widgets.HBox(layout={"flex_flow": "row wrap"})
        self.box = widgets.Text(placeholder=tr("Type a message"), layout={"flex": "1"})
        self.send_button = widgets.Button(description=tr("Send"), button_style="primary")
        self.reset_button = widgets.Button(description=tr("Reset"))
        # Enter sends this event in both versions of ipywidgets; `on_submit` warns in version 8.
        self.box.on_msg(lambda _, content, __: self._submit() if content.get("event") == "submit" else None)
        self.send_button.on_click(lambda _: self._submit())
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
        self.transcript.clear()
        self._offer()

    def ask(self, text: str) -> bool:
        """Send a message, and say whether it was answered. A turn that fails is shown, then forgotten."""
        turn: list[BaseMessage] = [HumanMessage(shorten(text, MAX_LENGTH))]
        problem = []
        self._busy(True)
        self.transcript.begin_turn()
        done = threading.Event()
        counter = threading.Thread(target=self._count_seconds, args=[done], daemon=True)
        counter.start()
        try:
            self._stream(text, turn)
        except (Exception, KeyboardInterrupt) as error:
            problem = [Box(tr("Error"), _reason(error), RED, code=True)]
        finally:
            done.set()
            counter.join()
        self.transcript.draw(conversation(turn) + (problem or _unfinished(turn)))
        self._offer()
        self._busy(False)
        return not problem

    def _stream(self, text: str, turn: list[BaseMessage]) -> None:
        if len(text) > MAX_LENGTH:
            raise CourseError("A message can have at most {limit} characters.", limit=MAX_LENGTH)
        start = self._saved or {"thread_id": str(uuid4())}
        config = {"configurable": dict(start), "recursion_limit": STEP_LIMIT}
        words = ""
        providers: dict[str | None, str | None] = {}  # of each streamed message, by its id
        self.transcript.draw(conversation(turn))
        for mode, event in self.agent.stream(
            {"messages": [HumanMessage(text)]}, config, stream_mode=["messages", "values"]
        ):
            if mode == "values" and "messages" in event:
                messages = event["messages"]
                last = max(i for i, message in enumerate(messages) if message.type == "human")
                turn[:], words = messages[last:], ""
                # Ollama marks the end of every reply, but its client does not notice a missing mark.
                if providers.get(turn[-1].id) == "ollama" and not turn[-1].response_metadata.get("done"):
                    raise CourseError("The reply was cut off: the server stopped. Send your message again.")
                self.transcript.draw(conversation(turn))
            elif mode == "messages" and isinstance(chunk := event[0], AIMessageChunk):
                providers[chunk.id] = event[1].get("ls_provider")
                words += chunk.text
                self.transcript.draw_words(words)
        state = self.agent.get_state({"configurable": {"thread_id": start["thread_id"]}})
        if state.next:
            questions = [shorten(redact(str(each.value)), 300) for each in state.interrupts]
            asked = [tr("It asks: {question}", question=question) for question in questions]
            raise CourseError(" ".join([tr(PAUSED), *asked]))
        self._saved = state.config["configurable"]
        self._asked.append(text)

    def _submit(self) -> None:
        typed = self.box.value
        if typed.strip():
            self.box.value = ""
            if not self.ask(typed.strip()) and not self.box.value:
                self.box.value = typed

    def _busy(self, busy: bool) -> None:
        for button in (self.send_button, self.reset_button, *self.offers.children):
            button.disabled = busy

    def _offer(self) -> None:
        done = len(self._asked)
        following = [c[done] for c in self.conversations if len(c) > done and c[:done] == self._asked]
        self.offers.children = [self._button(question) for question in dict.fromkeys(following)]
        if not settings.recorded():
            self.note.value = ""
        elif following:
            self.note.value = tr("The model is recorded. It can answer:")
        elif done:
            self.note.value = tr(
                "This recorded conversation ends here. Press Reset to start another. {advice}",
                advice=tr(GO_LIVE),
            )
        else:
            self.note.value = tr(
                "The model is recorded, so it answers only this lesson's questions. {advice}",
                advice=tr(GO_LIVE),
            )

    def _count_seconds(self, done: threading.Event) -> None:
        """A live model can read for a minute before its first word."""
        began = time.monotonic()
        while not done.wait(1):
            self.note.value = tr("Waiting for the model... {seconds:.0f} s", seconds=time.monotonic() - began)

    def _button(self, question: str) -> widgets.Button:
        button = widgets.Button(description=question, layout={"width": "auto"})
        # A second click may be on its way when the first has already changed what is on offer.
        button.on_click(lambda _: button in self.offers.children and self.ask(question))
        return button


def _unfinished(turn: list[BaseMessage]) -> list[Box]:
    """A warning, if a stream ended with no reason. A few servers never give one, so it is no error."""
    for message in turn:
        if message.response_metadata.get("model_provider") in ("openai", "anthropic") and not ending(message):
            return [Box(tr("Cut off?"), tr("The server did not say that this reply was complete."), AMBER)]
    return []


def _reason(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return tr("Interrupted.")
    if hasattr(error, "_render_traceback_"):  # the course's own errors, and failed model requests
        return explain(error)
    advice = (
        f"\n{tr(ASYNC_ONLY)}" if isinstance(error, NotImplementedError | asyncio.InvalidStateError) else ""
    )
    return f"{type(error).__name__}: {shorten(redact(str(error)), 400)}{advice}"
