"""Retries and time-outs, shared by the adapters.

Messages never hold a URL or a reply's body: either may contain the user's key.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import requests
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from pubmed_triage.core.errors import ServiceError
from pubmed_triage.core.settings import Settings

T = TypeVar("T")
TIMEOUT_SECONDS = 15.0
FIRST_PAUSE_SECONDS = 0.5
ATTEMPTS = 4
_LONGEST_PAUSE_SECONDS = 10


class Passing(ServiceError):
    """A failure that is worth another try."""

    def __init__(self, message: str, pause: float = 0) -> None:
        super().__init__(message)
        self.pause = pause


def batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def status_error(service: str, status: int, retry_after: str | None) -> ServiceError:
    pause = float(retry_after) if retry_after and retry_after.isdigit() else 0
    cause = "rate limit" if status == 429 else f"HTTP {status}"
    message = f"{service} did not answer ({cause}). Try again later."
    is_passing = (status == 429 or status >= 500) and pause <= _LONGEST_PAUSE_SECONDS
    return Passing(message, pause) if is_passing else ServiceError(message)


def with_retries(service: str, settings: Settings, attempts: int, request: Callable[[], T]) -> T:
    if settings.offline:
        raise ServiceError(f"{service} was not asked, because PUBMED_TRIAGE_OFFLINE is set.")

    def pause(state: RetryCallState) -> float:
        asked = getattr(state.outcome and state.outcome.exception(), "pause", 0)
        return float(max(asked, FIRST_PAUSE_SECONDS * 2 ** (state.attempt_number - 1)))

    retrying = Retrying(
        retry=retry_if_exception_type(Passing), stop=stop_after_attempt(attempts), wait=pause, reraise=True
    )
    return retrying(request)


def get(service: str, url: str, headers: Mapping[str, str] | None = None) -> requests.Response:
    try:
        return requests.get(url, headers=headers, timeout=TIMEOUT_SECONDS)
    except requests.RequestException:
        raise Passing(f"{service} did not answer (no connection, or a time-out). Try again later.") from None


def json_records(service: str, response: requests.Response, key: str) -> list[dict[str, Any]]:
    if response.status_code != 200:
        raise status_error(service, response.status_code, response.headers.get("Retry-After"))
    try:
        return [dict(record) for record in response.json()[key]]
    except (ValueError, KeyError, TypeError):
        raise Passing(f"{service} did not answer (its reply was damaged). Try again later.") from None
