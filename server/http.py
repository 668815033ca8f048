"""A lab's server over streamable HTTP."""

import secrets
from collections.abc import Sequence
from dataclasses import replace

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.settings import Settings
from pubmed_triage.server.app import TriageServer

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_SHORTEST_TOKEN = 16


def _requiring(token: str, app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not secrets.compare_digest(given.encode(), token.encode()):
                refusal = PlainTextResponse("A bearer token is required.", 401, {"WWW-Authenticate": "Bearer"})
                return await refusal(scope, receive, send)
        return await app(scope, receive, send)

    return guarded


def http_app(settings: Settings, host: str, public_names: Sequence[str], token: str) -> ASGIApp:
    # A public name means that a proxy brings others in, even if the address is loopback.
    if (host not in _LOOPBACK or public_names) and len(token) < _SHORTEST_TOKEN:
        raise TriageError(
            f"Serving others on {host!r} needs a bearer token. Set PUBMED_TRIAGE_TOKEN to a secret of at least "
            f"{_SHORTEST_TOKEN} characters."
        )
    exchange = settings.exchange or settings.home / "exchange"
    exchange.mkdir(parents=True, exist_ok=True)
    names = [f"[{name}]" if ":" in name else name for name in (*_LOOPBACK, host, *public_names)]
    hosts = [name + port for name in names for port in ("", ":*")]
    origins = [f"{scheme}://{one}" for one in hosts for scheme in ("http", "https")]
    security = TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)
    app = TriageServer(replace(settings, exchange=exchange)).streamable_http_app(transport_security=security)
    return _requiring(token, app) if token else app


def serve(settings: Settings, host: str, port: int, public_names: Sequence[str], token: str) -> None:
    uvicorn.run(http_app(settings, host, public_names, token), host=host, port=port, access_log=False)
