"""The same agent, for the same users, on LangGraph's server and in LangGraph Studio. See langgraph.json."""

from typing import Any

from langgraph_sdk import Auth
from langgraph_sdk.auth.types import StudioUser
from langgraph_sdk.runtime import ServerRuntime
from pydantic import SecretStr

from agent_desk.agent import find_agent
from agent_desk.models import chat_model
from agent_desk.rest import shared_client
from agent_desk.settings import load
from agent_desk.users import Login, User, sample_user

settings = load()
agent, model = find_agent(settings.agent), chat_model(settings)
find_user = sample_user if settings.demo else Login(shared_client(), str(settings.userinfo_url)).user
auth = Auth()


@auth.authenticate
async def authenticate(authorization: str | None) -> Any:
    token = (authorization or "").removeprefix("Bearer ")
    if not (user := await find_user(token)):
        raise Auth.exceptions.HTTPException(401, "This token is not valid.")
    return {"identity": user.id, "token": token}


@auth.on
async def allow(ctx: Any, value: Any) -> Any:
    """A user reaches only their own threads. You, in Studio, reach everything."""
    if isinstance(ctx.user, StudioUser):
        return True
    if ctx.resource == "threads":
        value.setdefault("metadata", {})["owner"] = ctx.user.identity
        return {"owner": ctx.user.identity}
    return ctx.resource == "assistants" and ctx.action in ("read", "search")


def user_of(runtime: ServerRuntime) -> User:
    """Studio has no token of yours. In the demo, it acts as Mina."""
    if token := getattr(runtime.user, "token", None):
        return User(runtime.ensure_user().identity, SecretStr(token))
    return User("mina", SecretStr("mina-token")) if settings.demo else User("studio", SecretStr("no-token"))


async def make_graph(runtime: ServerRuntime) -> Any:
    user = user_of(runtime)
    graph = agent.graph(model, await agent.tools_of(user) if runtime.execution_runtime else agent.tools)

    class ForThisUser(type(graph)):  # type: ignore[misc]
        """The server would take the context from the request, where a client could name any user."""

        def astream(self, *args: Any, **options: Any) -> Any:
            return super().astream(*args, **options | {"context": agent.context(user), "durability": "sync"})

    graph.__class__ = ForThisUser
    return graph
