"""Logging an error without the secrets that its message can repeat."""

import logging
import os
import re
import traceback

from .users import User

log = logging.getLogger("agent_desk")
SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|DATABASE_URL")


def log_error(what: str, error: BaseException, user: User) -> None:
    text = "".join(traceback.format_exception(error))
    log.error("%s for user %r.\n%s", what, user.id, without_secrets(text, user.token.get_secret_value()))


def without_secrets(text: str, *more: str) -> str:
    """Hide the value of each environment variable whose name says that it is a secret."""
    secrets = [value for name, value in os.environ.items() if SECRET_NAME.search(name) and len(value) >= 8]
    for secret in sorted([*secrets, *more], key=len, reverse=True):
        text = text.replace(secret, "***")
    return text
