"""Where conversations are kept: SQLite for one process, or PostgreSQL for several."""

from contextlib import AbstractAsyncContextManager

from ..settings import Settings
from .base import Storage
from .sqlite import open_sqlite


def open_storage(settings: Settings) -> AbstractAsyncContextManager[Storage]:
    if not settings.database_url:
        return open_sqlite(settings.data)
    try:
        from .postgres import open_postgres  # its libraries are optional
    except ImportError as error:
        raise ValueError(f'DATABASE_URL needs `pip install -e ".[postgres]"`: {error}') from None
    return open_postgres(settings.database_url.get_secret_value())
