"""The engine's own process: llama.cpp's server, on loopback and behind a key, until nobody uses it."""

import json
import os
import secrets
import sys
import time
from pathlib import Path
from typing import Any

import httpx
import psutil

from ..files import write_whole
from .adapter import template_for
from .process import NO_IMPORT

CONTEXT = 8192  # tokens


def start(
    path: str, template: str, adapter: str, key: str, port: int = 0, slots: int = 1, adapted: bool = False
) -> Any:
    """Serve for as long as the result is kept. `slots` requests run at once, and the others queue.

    `adapted` says whether the adapter answers a request that does not choose.
    """
    # Threads that spin while they wait make a busy machine five times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path, params.chat_template = path, template_for(template) if adapter else template
    params.lora_adapters = [xllamacpp.CommonAdapterLoraInfo(adapter, float(adapted))] if adapter else []
    if template:  # so that any client gets the model as it was recorded and scored
        params.default_template_kwargs = {"enable_thinking": "false", "base": json.dumps(not adapted)}
        params.sampling.temp = 0
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], port, [key]
    params.ui, params.cors_origins, params.cors_credentials = False, "http://127.0.0.1", False
    params.n_ctx, params.n_parallel, params.ctx_shift = CONTEXT * slots, slots, False
    params.cache_ram_mib = 768  # earlier prompts, so that a conversation is not read again after another
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE  # a mapped file would be a second copy
    params.n_batch = params.n_ubatch = 64  # it notices a client that has left only between batches
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    params.verbosity = 2
    return xllamacpp.Server(params)


def _threads() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, max(psutil.cpu_count(logical=False) or 1, 2))


def wait_until_idle(url: str, key: str, seconds: float) -> None:
    seen, since = None, time.monotonic()
    with httpx.Client(headers={"Authorization": f"Bearer {key}"}, trust_env=False, timeout=None) as client:
        while time.monotonic() - since < seconds:
            time.sleep(min(seconds / 4, 30))
            slots = client.get(f"{url}/slots").json()
            tasks = [slot.get("id_task") for slot in slots]
            if tasks != seen or any(slot["is_processing"] for slot in slots):
                seen, since = tasks, time.monotonic()


def main(options_file: str, note: str, idle: str) -> None:
    """The address and the key go to the note."""
    options, key = json.loads(Path(options_file).read_bytes()), secrets.token_urlsafe()
    try:
        server = start(**options, key=key)
    except ImportError as error:
        print(error)
        sys.exit(NO_IMPORT)
    model = " + ".join(filter(None, [options["path"], Path(options["adapter"]).name]))
    me = {"pid": os.getpid(), "started": psutil.Process().create_time(), "model": model}
    write_whole(Path(note), json.dumps({"url": server.listening_address, "key": key} | me))
    wait_until_idle(server.listening_address, key, float(idle))
    os._exit(0)  # the note stays: by now it may be a newer engine's


if __name__ == "__main__":
    main(*sys.argv[1:])
