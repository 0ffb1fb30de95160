"""Things for the fuzzer to work on. Each operation gets its own, so that none ends another's sale."""

import os
import uuid
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

import httpx

URL = os.environ["EARMARK_URL"]
WEBHOOK_URL = f"{URL}/no-worker-calls-this"

client = httpx.Client(
    base_url=f"{URL}/v1", headers={"Authorization": f"Bearer {os.environ['EARMARK_KEY']}"}, timeout=60
)


def send(method: str, path: str, **body: object) -> httpx.Response:
    return client.request(method, path, json=body, headers={"Idempotency-Key": str(uuid.uuid4())})


def call(method: str, path: str, **body: object) -> dict[str, Any]:
    answer: dict[str, Any] = send(method, path, **body).raise_for_status().json()
    return answer


@cache
def item(sku: str) -> str:
    call("PUT", f"items/{sku}")
    call("POST", f"items/{sku}/adjustments", delta=1_000_000)
    return sku


@cache
def location(name: str) -> str:
    call("PUT", f"locations/{name}")
    return name


@cache
def sale(name: str, **terms: object) -> str:
    call("PUT", f"sales/{name}", items=[{"sku": item(name), "quantity": 1000}], limit_per_buyer=None, **terms)
    return name


def reservation(name: str, *steps: str) -> str:
    call("POST", "reservations", id=name, buyer=name, lines=[{"sku": item(name), "quantity": 50}])
    for step in steps:
        call("POST", f"reservations/{name}/{step}")
    return name


def unmatched_payment(name: str) -> str:
    send("POST", f"reservations/{reservation(name, 'release')}/confirm", payment=name)
    return name


def consumer(name: str) -> str:
    """With more events to read than the examples acknowledge."""
    for _ in range(50 if name == "acknowledge_events" else 1):
        call("POST", f"items/{item(name)}/adjustments", delta=1)
    client.get("events").raise_for_status()
    call("PUT", f"consumers/{name}")
    return name


def value_of(operation: str, field: str) -> str | None:
    """What a field of an operation's body should name for the call to succeed."""
    match field:
        case "sku":
            return item(operation)
        case "sale":
            return sale(operation)
        case "id" | "buyer":
            return str(uuid.uuid4())
        case "expires_at":
            return (datetime.now(UTC) + timedelta(hours=1)).isoformat()
        case "location" | "from":
            return "main"
        case "to":
            return location("outlet")
    return None


@cache
def subject_of(operation: str, path: str) -> str | None:
    """What the name in an operation's path should be for the call to succeed."""
    match path.split("/")[2:]:
        case ["items", _, "at-risk"]:
            reservation(operation)
            call("POST", f"items/{operation}/counts", on_hand=0)
            return operation
        case ["items", _] if operation == "delete_item":
            call("PUT", f"items/{operation}")
            return operation
        case ["locations", _]:
            return location(operation)
        case ["limits", _]:
            call("PUT", f"limits/{operation}", limit_per_buyer=1)
            return operation
        case ["public", *_]:
            return sale("default", public=True)
        case ["sales", _, "codes", *_]:
            call("POST", f"sales/{sale(operation)}/codes", codes=[operation])
            return operation
        case ["buyers", _]:
            return reservation(operation, "release")
        case ["reservations", _, "changes"]:
            call("POST", f"reservations/{reservation(operation)}/extend", expires_at=value_of(operation, "expires_at"))
            return operation
        case ["reservations", _, "restore-limit"]:
            return reservation(operation, "confirm", "refunds")
        case ["items", *_]:
            return item(operation)
        case ["sales", _, "challenge"]:
            return sale(operation, proof_of_work=1000)
        case ["sales", *_]:
            return sale(operation)
        case ["reservations", _, "fulfillments" | "refunds" | "exchanges"]:
            return reservation(operation, "confirm")
        case ["reservations", _, "returns"]:
            return reservation(operation, "confirm", "fulfillments")
        case ["reservations", *_]:
            return reservation(operation)
        case ["unmatched-payments", *_]:
            return unmatched_payment(operation)
        case ["consumers", *_]:
            return consumer(operation)
        case ["signing-secrets", *_]:
            return str(call("POST", "signing-secrets")["id"])
        case ["webhooks", *_]:
            return str(call("POST", "webhooks", url=WEBHOOK_URL, description=operation)["id"])
    return None
