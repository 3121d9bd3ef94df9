"""In a notebook: a line that shows a live reply as it arrives, and an Interrupt that ends it."""

import signal
import sys
import threading
import time
from contextvars import copy_context
from functools import cache
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler

from . import session, settings
from .language import tr

QUIET = 2.0  # seconds. A quicker reply shows no line.


def _shell() -> Any:
    """IPython, while it runs a cell. A widget's callback has no place for output."""
    shell: Any = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    parent = shell.get_parent() if hasattr(shell, "get_parent") else {}
    return shell if parent.get("header", {}).get("msg_type") == "execute_request" else None


class SignOfLife(BaseCallbackHandler):
    run_inline = True

    def __init__(self) -> None:
        self.arriving: dict[UUID, list[str]] = {}

    def on_chat_model_start(self, serialized: Any, messages: Any, *, run_id: UUID, **about: Any) -> None:
        if (shell := _shell()) and not settings.recorded():
            self.arriving[run_id] = []
            threading.Thread(target=copy_context().run, args=[self._tick, run_id, shell], daemon=True).start()

    def on_llm_new_token(self, token: Any, *, run_id: UUID, chunk: Any = None, **about: Any) -> None:
        thinking = chunk.message.additional_kwargs.get("reasoning_content", "") if chunk else ""
        self.arriving.get(run_id, []).append(thinking or (chunk.text if chunk else ""))

    def on_llm_end(self, *result: Any, run_id: UUID, **about: Any) -> None:
        self.arriving.pop(run_id, None)

    on_llm_error = on_llm_end

    def _tick(self, run_id: UUID, shell: Any) -> None:
        from IPython.display import display

        began, line, cell = time.monotonic(), None, shell.execution_count
        time.sleep(QUIET)
        while (words := self.arriving.get(run_id)) is not None and shell.execution_count == cell:
            text = " ".join("".join(words).split())
            if len(text) > 300:
                text = "..." + text[-300:]
            doing = (
                tr("The live model is writing: {text}", text=text)
                if text
                else tr("The live model is working...")
            )
            shown = {"text/plain": f"[{time.monotonic() - began:.0f} s] {doing}"}
            if line:
                line.update(shown, raw=True)
            else:
                line = display(shown, raw=True, display_id=True)
            time.sleep(0.3)
        if line:
            line.update({"text/plain": ""}, raw=True)


@cache
def stop_replies_on_interrupt() -> None:
    """A streaming graph asks the model in a thread. Interrupt does not reach it, and the cell waits."""

    def before_cell(*info: Any) -> None:
        usual = signal.getsignal(signal.SIGINT)

        def interrupted(*about: Any) -> None:
            session.interrupt()
            usual(*about)  # type: ignore[operator,misc]

        if callable(usual) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, interrupted)  # the kernel puts its own back after each cell

    if shell := _shell():
        shell.events.register("pre_run_cell", before_cell)
        before_cell()
