"""The HTTP API: it finds out who is asking, checks the input, and streams the desk's events."""

import json
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

import httpx
from fastapi import APIRouter, Body, Depends, HTTPException, Path, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from langchain_core.tools import ToolException
from pydantic import AfterValidator, BaseModel, StringConstraints

from ..graph.history import Json
from ..logs import log_error
from ..users import User
from .turn import PROBLEMS, Events

MAX_CHARACTERS = 2000


def storable(value: Any) -> Any:
    """JSON can carry a NUL, half of a character, or NaN. A database cannot."""
    if b"\\u0000" in json.dumps(value, ensure_ascii=False, allow_nan=False).encode().replace(b"\\\\", b""):
        raise ValueError("it contains a NUL character")
    return value


class Message(BaseModel):
    text: Annotated[
        str,
        StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_CHARACTERS),
        AfterValidator(storable),
    ]


class Decision(BaseModel):
    type: Literal["approve", "edit", "reject"]
    args: Annotated[Json, AfterValidator(storable)] = {}


class Answers(BaseModel):
    answers: Annotated[list[Any] | None, AfterValidator(storable)]


async def signed_in(request: Request) -> AsyncIterator[User]:
    """The user. Any error of their request is put into plain words here."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    try:
        user = scheme.lower() == "bearer" and await request.app.state.find_user(token.strip())
    except (httpx.HTTPError, ValueError, KeyError, TypeError):
        raise HTTPException(503, "The login service did not answer. Please try again.") from None
    if not user:
        raise HTTPException(401, "This token is not valid.", {"WWW-Authenticate": "Bearer"})
    try:
        yield user
    except (HTTPException, RequestValidationError):
        raise
    except ToolException as error:  # an edit or an answer was refused
        raise HTTPException(422, str(error)) from None
    except Exception as error:
        log_error("A request failed", error, user)
        raise HTTPException(503, PROBLEMS["error"]) from None


Asker = Annotated[User, Depends(signed_in, scope="function")]
Id = Annotated[str, Path(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
api = APIRouter(prefix="/api/conversations")


@api.get("")
async def conversations(request: Request, user: Asker) -> Json:
    return {"user": user.id, "conversations": await request.app.state.desk.conversations(user)}


@api.get("/{conversation}")
async def read(
    request: Request, user: Asker, conversation: Id, start: Annotated[int, Query(ge=0)] = 0
) -> Json:
    return await request.app.state.desk.read(user, conversation, start)


@api.delete("/{conversation}", status_code=204)
async def delete(request: Request, user: Asker, conversation: Id) -> None:
    await request.app.state.desk.delete(user, conversation)


@api.post("/{conversation}/messages")
async def say(request: Request, user: Asker, conversation: Id, message: Message) -> StreamingResponse:
    return stream(await request.app.state.desk.say(user, conversation, message.text))


@api.post("/{conversation}/approvals/{approval}")
async def decide(
    request: Request,
    user: Asker,
    conversation: Id,
    approval: Id,
    decisions: Annotated[list[Decision], Body()],
) -> StreamingResponse:
    given = [decision.model_dump() for decision in decisions]
    return stream(await request.app.state.desk.decide(user, conversation, approval, given))


@api.post("/{conversation}/questions/{question}")
async def answer(
    request: Request, user: Asker, conversation: Id, question: Id, body: Answers
) -> StreamingResponse:
    return stream(await request.app.state.desk.answer(user, conversation, question, body.answers))


@api.post("/{conversation}/retry")
async def retry(request: Request, user: Asker, conversation: Id) -> StreamingResponse:
    return stream(await request.app.state.desk.retry(user, conversation))


@api.post("/{conversation}/give-up")
async def give_up(request: Request, user: Asker, conversation: Id) -> StreamingResponse:
    return stream(await request.app.state.desk.give_up(user, conversation))


@api.post("/{conversation}/stop", status_code=204)
async def stop(request: Request, user: Asker, conversation: Id) -> None:
    await request.app.state.desk.stop(user, conversation)


def stream(events: Events) -> StreamingResponse:
    """Server-sent events. JSON has no raw line breaks, so no text can end an event early.

    A proxy cuts a stream that stays quiet, so a comment line fills each pause.
    """
    lines = (f"data: {json.dumps(event)}\n\n" if event else ": working\n\n" async for event in events)
    return StreamingResponse(lines, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
