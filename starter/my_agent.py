"""Your agent. Change the prompt and the tools, and start it with `python -m agent_desk --demo`."""

from langchain.tools import ToolException, ToolRuntime, tool
from langgraph.config import get_store

from agent_desk import Agent, Context, idempotency_key, needs_approval


@tool
async def list_notes(runtime: ToolRuntime[Context]) -> str:
    """List the user's notes."""
    notes = await get_store().asearch(("notes", runtime.context.user.key), limit=21)
    more = ["There are older notes, which are not shown."] if notes[20:] else []
    return "\n".join([*(note.value["text"] for note in notes[:20]), *more]) or "There are no notes."


def describe_note(args: dict, runtime: ToolRuntime[Context]) -> str:
    if not args["text"].strip():
        raise ToolException("A note cannot be empty.")
    return f"Save a note of {len(args['text'])} characters."


@needs_approval(describe=describe_note, idempotent=True)
@tool
async def save_note(text: str, runtime: ToolRuntime[Context]) -> str:
    """Save a note for the user."""
    # A second attempt has the same key, so it replaces the note and does not add one.
    await get_store().aput(("notes", runtime.context.user.key), idempotency_key(runtime), {"text": text})
    return "The note is saved."


def build_agent() -> Agent:
    return Agent(
        title="My agent",
        prompt="You keep the user's notes. Use the tools, and never guess. Answer briefly.",
        tools=[list_notes, save_note],
    )
