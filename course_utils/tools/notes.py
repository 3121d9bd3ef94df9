"""`local_search`: keyword search over the sample notes in `data/samples/notes.jsonl`."""

from langchain_core.tools import ToolException

from course_runtime.samples.subjects import results

from .. import session
from ..sample_rows import samples
from .base import course_tool

MAX_LENGTH = 500  # characters
MAX_NOTES = 2  # every word of a result is read by the model, so a few good notes beat many


@course_tool
def local_search(query: str) -> str:
    """Search the user's notes for facts.

    Args:
        query: Keywords to look for.
    """
    if not query.strip():
        raise ToolException("The query is empty. Give a few keywords to look for.")
    if len(query) > MAX_LENGTH:
        raise ToolException(f"The query is too long: the limit is {MAX_LENGTH} characters.")
    notes = matching_notes(query)[:MAX_NOTES]
    if not notes:
        return "No sample note matches that query."
    return "\n".join(f"{title} (sample note): {text}" for title, text in notes)


def matching_notes(query: str) -> list[tuple[str, str]]:
    """The title and text of each note that is about the query, best first."""
    notes = tuple((note["title"], note["text"]) for note in samples("notes"))
    return [notes[position] for position in results(query, notes, session.current().source.about)]
