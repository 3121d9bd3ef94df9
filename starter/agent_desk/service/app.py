"""Puts the service together: the agent, the storage, the login service, the routes and the page."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from langchain_core.language_models import BaseChatModel

from ..agent import Agent, find_agent
from ..graph.history import Json
from ..models import chat_model
from ..rest import shared_client
from ..settings import Settings, load
from ..storage import open_storage
from ..users import Login, sample_user
from .desk import Desk
from .routes import MAX_CHARACTERS, api

PAGE = Path(__file__).parent.with_name("page")


def create_app(
    agent: Agent | None = None, settings: Settings | None = None, model: BaseChatModel | None = None
) -> FastAPI:
    """Each part comes from the settings, unless you pass your own, as the tests do."""
    settings = settings or load()
    agent = agent or find_agent(settings.agent)
    model = model or chat_model(settings)
    agent.by_name(agent.tools)  # a mistake in the tools shows now, and not inside the server

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with shared_client() as http, open_storage(settings) as storage:
            app.state.find_user = (
                sample_user if settings.demo else Login(http, str(settings.userinfo_url)).user
            )
            app.state.desk = Desk(agent, model, storage, settings.turn_seconds)
            try:
                yield
            finally:
                await app.state.desk.close()

    app = FastAPI(title=agent.title, lifespan=lifespan, max_body_size=32_000, docs_url=None, redoc_url=None)
    app.include_router(api)
    app.exception_handler(RequestValidationError)(not_accepted)

    @app.get("/api/about")
    async def about() -> Json:
        return {"title": agent.title, "demo": settings.demo, "max_characters": MAX_CHARACTERS}

    app.mount("/", StaticFiles(directory=PAGE, html=True))
    return app


async def not_accepted(request: Request, error: RequestValidationError) -> JSONResponse:
    """The default answer has the library's wording, and repeats the whole input."""
    place = error.errors()[0]["loc"][-1]
    if place == "text":
        detail = f"A message must have 1 to {MAX_CHARACTERS} characters of ordinary text."
    else:
        detail = f"This part of the request is not valid: {place}."
    return JSONResponse({"detail": detail}, 422)
