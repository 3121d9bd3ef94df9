"""The live models as sources for the course's server."""

from collections.abc import Callable
from functools import partial

from course_runtime.engine.process import Engine
from course_runtime.replies import relay
from course_runtime.replies.live import Live
from course_runtime.replies.recordings import Recording

from .. import embedded
from . import clients

RELAYS = {"ollama": relay.to_ollama, "openai": relay.to_openai, "class": relay.to_openai}


def on_engine(name: str, connect: Callable[[], Engine]) -> Live:
    from course_runtime.replies import llama_server

    about = embedded.about(name)
    about.client = "openai"
    way: llama_server.Way = llama_server.as_it_is
    if about.modelfile_sha256:
        is_base = about.modelfile_sha256 == embedded.store().template_digest
        way = partial(llama_server.as_named, llama_server.as_base if is_base else llama_server.as_adapted)
    return Live(about, partial(llama_server.ask, connect, way))


def source(provider: str, name: str) -> Live:
    if provider == "local":
        return on_engine(name, partial(embedded.connect, name))
    about = Recording(
        model=f"{provider}:{name.removesuffix(':latest')}",
        client="ollama" if provider == "ollama" else "openai",
        capabilities=["completion", "tools"],
    )
    ask = partial(RELAYS.get(provider, relay.to_other), partial(clients.build, provider, name))
    return Live(about, ask, marks_end=provider in RELAYS)
