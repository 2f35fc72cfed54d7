"""The routes of `tm ui`. They hold nothing from the store: the page asks `/mcp` for all of that."""

import base64
import hashlib
import re
import secrets

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from agent_time_machine import desktop

_PRIVATE = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Page:
    def __init__(self) -> None:
        # Not the home's lasting token: agents may hold that one, and this server takes the page's
        # word that a person approved.
        self.token = secrets.token_urlsafe(32)
        # A browser is started with this instead, since other users can read its command line.
        self.ticket = secrets.token_urlsafe(32)
        self._ticket_spent = False
        self._html = desktop.page()
        self._headers = _PRIVATE | {"Content-Security-Policy": _policy(self._html)}

    def routes(self) -> list[Route]:
        return [Route("/", self._show), Route("/token", self._redeem, methods=["POST"])]

    async def _show(self, request: Request) -> Response:
        return HTMLResponse(self._html, headers=self._headers)

    async def _redeem(self, request: Request) -> Response:
        given = request.headers.get("tm-ticket", "").encode()
        if self._ticket_spent or not secrets.compare_digest(given, self.ticket.encode()):
            return PlainTextResponse("Open the address that `tm ui` printed.\n", 401, _PRIVATE)
        self._ticket_spent = True
        return PlainTextResponse(self.token, headers=_PRIVATE)


def _policy(html: str) -> str:
    """Lets the page's own script and style run, and nothing else."""

    def digest(tag: str) -> str:
        inline = re.findall(rf"(?s)<{tag}>(.*?)</{tag}>", html)[0]
        return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"

    return (
        f"default-src 'none'; script-src {digest('script')}; style-src {digest('style')}; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    )
