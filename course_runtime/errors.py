"""What the runtime raises. A caller tells failures apart by type, and may say them in another language.

Every kind is defined here, directly under Failure, where `course translate` looks for them.
"""


class Failure(Exception):
    """An English sentence with {fields}, and their values. The sentence is also its key in a catalogue."""

    def __init__(self, text: str, /, **values: object) -> None:
        super().__init__(text.format(**values) if values else text)
        self.text, self.values = text, values


class EngineUnreachable(Failure):
    """Nothing answers at the address of an engine that another machine runs."""
