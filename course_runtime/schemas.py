"""Checking a value against a tool's JSON Schema, in whichever draft the tool's author wrote it."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from jsonschema import Draft4Validator, Draft7Validator, Draft202012Validator, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

Rule = Callable[..., Any]


def validator_of(schema: dict[str, Any], **rules: Rule) -> Any:
    """A validator, or None if this is not JSON Schema. `rules` replace the checks of those keywords.

    TypeScript MCP servers write draft-07, and not every schema names its draft.
    """
    return _validator_of(json.dumps(schema, default=str), **rules)


@lru_cache(maxsize=256)  # checking a schema is slow, and the same tools come again and again
def _validator_of(text: str, **rules: Rule) -> Any:
    schema = json.loads(text)
    drafts: list[Any] = [Draft202012Validator, Draft7Validator, Draft4Validator]
    if isinstance(named := schema.pop("$schema", None), str):
        drafts.insert(0, validators.validator_for({"$schema": named}, default=drafts[0]))
    for draft in drafts:
        if draft(draft.META_SCHEMA).is_valid(schema):
            checks = {name: _where_possible(rule) for name, rule in (draft.VALIDATORS | rules).items()}
            # With no registry of its own, jsonschema would download whatever a $ref names.
            return validators.extend(draft, checks)(schema, registry=Registry())
    return None


def _where_possible(rule: Rule) -> Rule:
    """Skip a rule that cannot be applied here: a pattern in JavaScript's syntax, or a $ref to elsewhere."""

    def check(validator: Any, wanted: Any, value: Any, schema: dict[str, Any]) -> Iterator[Any]:
        if value is None and schema.get("nullable") is True:  # how OpenAPI 3.0 and Gemini allow null
            return
        with suppress(re.error, Unresolvable):
            yield from rule(validator, wanted, value, schema) or ()

    return check


def declares(schema: Any, name: str) -> bool:
    """Whether a schema, or one that it is composed of, names this property. One behind a $ref may."""
    if isinstance(schema, list):
        return any(declares(part, name) for part in schema)
    if not isinstance(schema, dict):
        return False
    parts = [schema.get(keyword) for keyword in ("allOf", "anyOf", "oneOf", "then", "else")]
    return name in (schema.get("properties") or {}) or "$ref" in schema or declares(parts, name)
