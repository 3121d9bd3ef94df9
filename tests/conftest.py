import os

import httpx
import httpx2
import pytest

from course_utils import session, settings
from course_utils.config import tracing


@pytest.fixture(autouse=True)
def clean_slate(request, tmp_path, monkeypatch):
    """Each test starts in an empty folder, with no settings but an empty cache. A live test keeps both."""
    before = dict(os.environ)
    if not request.node.get_closest_marker("live"):
        for name in (*settings.NAMES, *tracing.SWITCHES, *tracing.KEYS):
            os.environ.pop(name, None)
        os.environ["COURSE_CACHE_DIR"] = f"{tmp_path}-cache"
        monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(settings, "_state", settings.State())
    session.select(None)
    yield
    os.environ.clear()
    os.environ.update(before)
    tracing.refresh()


@pytest.fixture(autouse=True)
def no_late_closing():
    """An SDK's async client closes itself when it is collected, in the event loop that is running then.

    If its connections belong to the loop of an earlier test, that raises, and an unrelated test fails.
    """
    kinds = [httpx.AsyncClient, httpx2.AsyncClient]
    for kind in kinds:
        kinds += kind.__subclasses__()
        if "__del__" in vars(kind):
            del kind.__del__
