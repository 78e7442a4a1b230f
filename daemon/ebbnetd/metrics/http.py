"""The metrics address. It has threads of its own, so it answers while the daemon compiles."""

import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import parse_qsl, urlsplit

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from ebbnet.errors import InvalidSetting
from ebbnetd.metrics.health import Health


class Page(NamedTuple):
    body: bytes
    status: HTTPStatus = HTTPStatus.OK
    content_type: str = "text/plain; charset=utf-8"


# By path. Each is made from the fields of the address's query.
Pages: TypeAlias = dict[str, Callable[[Mapping[str, str]], Page]]


def standard_pages(registry: CollectorRegistry, health: Health) -> Pages:
    def readiness(_: object) -> Page:
        obstacles = health.obstacles()
        lines = ["not ready", *obstacles] if obstacles else ["ready", *health.losses()]
        status = HTTPStatus.SERVICE_UNAVAILABLE if obstacles else HTTPStatus.OK
        return Page("".join(f"{line}\n" for line in lines).encode(), status)

    def liveness(_: object) -> Page:
        return Page(b"stuck\n", HTTPStatus.SERVICE_UNAVAILABLE) if health.stuck else Page(b"ok\n")

    return {
        "/metrics": lambda _: Page(
            generate_latest(registry), content_type=CONTENT_TYPE_PLAIN_0_0_4
        ),
        "/healthz": liveness,
        "/readyz": readiness,
    }


@contextmanager
def serving(host: str, port: int, pages: Pages) -> Iterator[int]:
    """Serves `pages` by their paths, and gives the port, which the system chooses for 0."""
    try:
        server = _Server(host, port, pages)
    except OSError as error:
        raise InvalidSetting(
            f"cannot serve metrics on {host}:{port}: {error.strerror}; "
            "choose another address with --metrics"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, host: str, port: int, pages: Pages) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.pages = pages
        super().__init__((host, port), _Handler)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        pages, address = self.server.pages, urlsplit(self.path)
        if address.path in pages:
            page = pages[address.path](dict(parse_qsl(address.query)))
        else:
            page = Page(f"try {', '.join(pages)}\n".encode(), HTTPStatus.NOT_FOUND)
        try:
            self.send_response(page.status)
            self.send_header("Content-Type", page.content_type)
            self.send_header("Content-Length", str(len(page.body)))
            self.send_header("X-Content-Type-Options", "nosniff")
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(page.body)
        except ConnectionError:
            pass  # the scraper gave up

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """A line for every scrape would bury the daemon's own."""
