"""Steers Schemathesis: away from waits and from other hosts, and towards things that exist."""

from collections import Counter
from pathlib import Path
from typing import Any

import schemathesis
from schemathesis import Case, HookContext, Response

import fixtures

calls: Counter[str] = Counter()


def use_known_names(operation: str, value: object) -> None:
    if isinstance(value, dict):
        for field, entry in value.items():
            if isinstance(entry, str):
                value[field] = fixtures.value_of(operation, field) or entry
            use_known_names(operation, entry)
    elif isinstance(value, list):
        for entry in value:
            use_known_names(operation, entry)


def operation_of(case: Case[Any]) -> str:
    return str(case.operation.definition.raw["operationId"])


@schemathesis.hook
def before_call(context: HookContext, case: Case[Any], kwargs: dict[str, Any]) -> None:
    operation = operation_of(case)
    calls[operation] += 1

    if isinstance(case.body, dict) and isinstance(case.body.get("url"), str):
        case.body["url"] = fixtures.WEBHOOK_URL
    if str(case.query.get("wait")) in map(str, range(61)):
        case.query["wait"] = 0

    # Every third call stays as it was made up.
    if calls[operation] % 3:
        if case.path_parameters and (subject := fixtures.subject_of(operation, case.path)):
            case.path_parameters = dict.fromkeys(case.path_parameters, subject)
        use_known_names(operation, case.body)
        if "buyer" in case.query:
            case.query["buyer"] = operation
        # A made-up cursor or filter finds nothing, and an empty list shows nothing of its entries' shape.
        if calls[operation] % 6 == 1:
            case.query.clear()
        if "Idempotency-Key" in case.headers:
            case.headers["Idempotency-Key"] = f"{operation}-{calls[operation]}"


@schemathesis.hook
def after_call(context: HookContext, case: Case[Any], response: Response) -> None:
    if response.status_code < 300:
        Path("successes", operation_of(case)).touch()
