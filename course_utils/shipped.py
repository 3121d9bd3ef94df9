"""The folder that holds data/ and notebooks/ as shipped: inside a wheel, or at the top of a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
SHIPPED = _PACKAGE / "_course" if (_PACKAGE / "_course").is_dir() else _PACKAGE.parent
