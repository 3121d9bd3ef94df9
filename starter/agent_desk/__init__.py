"""A web service for any tool-calling agent: users, conversations, approvals, storage and a page."""

from .agent import Agent, Context
from .graph.approval import needs_approval
from .graph.writes import idempotency_key
from .users import User

__all__ = ["Agent", "Context", "User", "idempotency_key", "needs_approval"]
