import os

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
