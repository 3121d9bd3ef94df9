"""Who is asking. The answer comes from the request's token, and never from the model."""

import asyncio
import re
from dataclasses import dataclass
from hashlib import sha256

import httpx
from cachetools import TTLCache
from pydantic import SecretStr

SAMPLE_TOKENS = {"mina-token": "mina", "tom-token": "tom"}  # two fictional users, for the demo only


@dataclass(frozen=True)
class User:
    id: str
    token: SecretStr  # it prints as stars, so a log or a trace cannot show it

    @property
    def key(self) -> str:
        """The id as a part of a store's namespace, where an id such as an email address is not allowed."""
        return sha256(self.id.encode()).hexdigest()


async def sample_user(token: str) -> User | None:
    return User(SAMPLE_TOKENS[token], SecretStr(token)) if token in SAMPLE_TOKENS else None


class Login:
    """Asks your login service whose token this is, at its OpenID Connect UserInfo endpoint.

    That endpoint has a low rate limit, so an answer is kept for a minute, and requests share one question.
    """

    def __init__(self, http: httpx.AsyncClient, userinfo_url: str) -> None:
        self.http, self.url = http, userinfo_url
        self.answers: TTLCache[str, asyncio.Task[User | None]] = TTLCache(maxsize=10_000, ttl=60)

    async def user(self, token: str) -> User | None:
        if token in SAMPLE_TOKENS or not re.fullmatch(r"[!-~]+", token):
            return None
        if not (answer := self.answers.get(token)):
            answer = self.answers[token] = asyncio.create_task(self.ask(token))
        try:
            return await asyncio.shield(answer)
        except Exception:
            self.answers.pop(token, None)
            raise

    async def ask(self, token: str) -> User | None:
        response = await self.http.get(self.url, headers={"Authorization": f"Bearer {token}"})
        if response.status_code in (401, 403):
            return None
        return User(str(response.raise_for_status().json()["sub"]), SecretStr(token))
