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


class Notice(Failure):
    """Not raised, but handed to a callback, to be shown while the work goes on."""


class DownloadRefused(Failure):
    """The hub answered, and will not give us this file."""


class NoSpace(Failure):
    """A download does not fit in the cache's folder."""


class NotDownloaded(Failure):
    """A model that can be downloaded is not on this machine."""


class DamagedModel(Failure):
    """A model's file is not what it should be."""


class Invalid(Failure, ValueError):
    """Data that breaks a rule. It is a ValueError so that Pydantic adds where in the data it lies."""
