"""Colab's secrets. Each lookup is a question to the browser, so each is made only once."""

import sys
from collections.abc import Iterable

from ..language import tr


class Secrets:
    def __init__(self) -> None:
        self.values: dict[str, str] = {}  # empty for a secret that could not be read
        self.not_shared: list[str] = []
        self.timed_out = False

    def read(self, names: Iterable[str]) -> dict[str, str]:
        if "google.colab" not in sys.modules:
            return {}
        return {name: value for name in names if (value := self._get(name))}

    def _get(self, name: str) -> str:
        from google.colab import userdata

        if name not in self.values and not self.timed_out:
            self.values[name] = ""
            try:
                self.values[name] = userdata.get(name).strip()
            except getattr(userdata, "TimeoutException", ()):  # every other lookup would wait too
                self.timed_out = True
            except getattr(userdata, "NotebookAccessError", ()):
                self.not_shared.append(name)
            except Exception:  # there is no such secret, or this process is not the notebook's kernel
                pass
        return self.values.get(name, "")

    def problem(self, name: str) -> str:
        """Why a secret could not be read, if the cause is not that it does not exist."""
        if name in self.not_shared:
            return tr(
                "Colab's secret {name} is not shared with this notebook. Turn on Notebook access "
                "in the Secrets pane, then run the setup cell again.",
                name=name,
            )
        if self.timed_out and not self.values.get(name):
            return tr(
                "Colab's secrets did not answer: they can be read only from Colab's own web page. "
                "In another editor, put the settings in a .env file on the runtime."
            )
        return ""

    def warnings(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self.problem, self.values))))
