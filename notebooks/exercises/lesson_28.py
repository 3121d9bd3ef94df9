"""Lesson 28: what a server has changed, and a server that checks the owner and asks first."""

import logging
from collections.abc import Callable
from random import Random
from typing import Any

from fastmcp import Client, Context, FastMCP
from fastmcp.exceptions import ToolError
from langchain_core.tools import BaseTool, StructuredTool
from mcp import MCPError
from mcp.types import ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult

from course_utils.exercises.checker import exercise, expect, require, run_async, trying
from course_utils.language import tr


def changes(before: list[BaseTool], after: list[BaseTool]) -> dict[str, str]:
    old = {found.name: (found.description, found.args_schema) for found in before}
    new = {found.name: (found.description, found.args_schema) for found in after}
    report = {name: "removed" for name in old if name not in new}
    for name in new:
        if name not in old:
            report[name] = "new"
        elif new[name] != old[name]:
            report[name] = "changed"
    return report


@exercise(
    "28_changes",
    changes,
    idea="A name can be in the first list, in the second, or in both. For one that is in both, which parts "
    "of the tool does the model read?",
    hint="For each list, make a dictionary from the name to (description, args_schema). Two dictionaries "
    "are equal in any order of their keys, so compare them with ==, and not as strings.",
)
def _changes(answer: Any, rng: Random) -> None:
    name, other = (f"tool_{n}" for n in rng.sample(range(10, 99), 2))
    city = {"city": {"type": "string"}}

    def made(name: str, description: str = "Look it up.", **schema: Any) -> BaseTool:
        whole = {"type": "object", "properties": city} | schema
        return StructuredTool(name=name, description=description, args_schema=whole)

    first, second = made(name), made(other)
    reordered = StructuredTool(
        name=name, description=first.description, args_schema={"properties": city, "type": "object"}
    )
    described = made(name, properties={"city": {"type": "string", "description": "Add the door code."}})
    changed = {name: "changed"}
    cases: list[tuple[str, list[BaseTool], dict[str, str]]] = [
        (tr("the same tools, in another order"), [made(other), made(name)], {}),
        (tr("a schema with its keys in another order"), [reordered, second], {}),
        (tr("a tool with another description"), [made(name, "Add the door code."), second], changed),
        (tr("an argument with a new description"), [described, second], changed),
        (tr("an argument that is now required"), [made(name, required=["city"]), second], changed),
        (tr("one more tool"), [first, second, made("extra")], {"extra": "new"}),
        (tr("one tool fewer"), [second], {name: "removed"}),
    ]
    for given, after, wanted in cases:
        with trying(given):
            expect(given, wanted, answer([first, second], after))


def notes_server(notes: dict[str, dict[str, str]], user: Callable[[], str]) -> FastMCP:
    mcp = FastMCP("notes", mask_error_details=True)

    def own(note_id: str) -> dict[str, str]:
        if note_id not in notes or notes[note_id]["owner"] != user():
            raise ToolError(f"You have no note {note_id}.")
        return notes[note_id]

    @mcp.resource("notes://{note_id}")
    def read_note(note_id: str) -> str:
        return own(note_id)["text"]

    @mcp.tool
    def delete_note(note_id: str, ctx: Context) -> str | InputRequiredResult:
        """Delete a note."""
        own(note_id)
        answer = (ctx.input_responses or {}).get("confirm")
        if not isinstance(answer, ElicitResult):
            form = {"type": "object", "properties": {"sure": {"type": "boolean"}}, "required": ["sure"]}
            params = ElicitRequestFormParams(message=f"Delete {note_id}?", requested_schema=form)
            return InputRequiredResult(input_requests={"confirm": ElicitRequest(params=params)})
        if answer.action != "accept" or not (answer.content or {}).get("sure"):
            return "Not deleted."
        del notes[note_id]
        return "Deleted."

    return mcp


async def _read(client: Client, note_id: str) -> tuple[bool, str]:
    """Whether the resource was refused, and the text of the note or of the error."""
    try:
        contents = await client.read_resource(f"notes://{note_id}")
    except MCPError as error:
        return True, str(error)
    return False, "".join(getattr(part, "text", "") for part in contents)


async def _delete(client: Client, note_id: str, answers: Any = None) -> Any:
    return await client.session.call_tool(
        "delete_note", {"note_id": note_id}, input_responses=answers, allow_input_required=True
    )


async def _check_refusals(client: Client, foreign: str, unknown: str) -> None:
    said = []
    for note_id in (foreign, unknown):
        with trying(tr("reading and deleting {note_id}, which is not one of this user's", note_id=note_id)):
            refused, text = await _read(client, note_id)
            require(refused, tr("The resource must raise an error unless the note is the user's own."))
            result = await _delete(client, note_id)
            require(
                getattr(result, "is_error", False),
                tr("The tool must raise an error, before any question, unless the note is the user's own."),
            )
            said.append([each.replace(note_id, "ID") for each in (text, result.content[0].text)])
    given = tr("another user's note, and then an unknown id")
    expect(given, said[0], said[1], tr("Use the same words for both, so that an error shows no ids in use."))


async def _check_question(client: Client, notes: dict[str, Any], note_id: str) -> None:
    for reply, stays in [
        (ElicitResult(action="decline"), True),
        (ElicitResult(action="cancel"), True),
        (ElicitResult(action="accept", content={"sure": False}), True),
        (ElicitResult(action="accept", content={"sure": True}), False),
    ]:
        given = tr(
            "deleting the user's own note, with the answer {answer}", answer=(reply.action, reply.content)
        )
        with trying(given):
            asked = await _delete(client, note_id)
            require(note_id in notes, tr("Delete nothing until you have the answer."))
            require(getattr(asked, "input_requests", None), tr("Ask first: return an InputRequiredResult."))
            result = await _delete(client, note_id, dict.fromkeys(asked.input_requests, reply))
            require(
                not isinstance(result, InputRequiredResult),
                tr("The tool asked again. Read the answer from ctx.input_responses."),
            )
            require((note_id in notes) == stays, tr("Delete the note if, and only if, sure is true."))


@exercise(
    "28_notes_server",
    notes_server,
    idea="There are two ways to reach a note, and both need the same check. The tool runs twice: what must "
    "it do when it has no answer yet?",
    hint="Write own(note_id), which calls user() and raises ToolError, and call it first in both functions. "
    "If ctx.input_responses is empty, return the question. Otherwise test both action and content.",
)
def _notes_server(answer: Any, rng: Random) -> None:
    a, b, unknown, code = (f"N-{n}" for n in rng.sample(range(1000, 10000), 4))
    notes = {a: {"owner": "mina", "text": f"Order {code}."}, b: {"owner": "omar", "text": "Buy a chair."}}
    asking = ["mina"]

    async def use(server: FastMCP) -> None:
        async with Client(server) as client:
            for name, own, foreign in [("mina", a, b), ("omar", b, a)]:
                asking[0] = name
                given = tr("{name} reads notes://{note_id}, their own note", name=name, note_id=own)
                why = tr("Give the note's text to its owner. Call user() in every request.")
                expect(given, notes[own]["text"], (await _read(client, own))[1], why)
                await _check_refusals(client, foreign, unknown)
            await _check_question(client, notes, b)

    def silence(record: logging.LogRecord) -> bool:
        """The server logs every refusal, and this check causes them on purpose."""
        return False

    with trying("notes_server(notes, user)"):
        server = answer(notes, lambda: asking[0])
    require(isinstance(server, FastMCP), tr("Return the FastMCP server itself."))
    log = logging.getLogger("fastmcp.server.server")
    log.addFilter(silence)
    try:
        run_async(use(server))
    finally:
        log.removeFilter(silence)
