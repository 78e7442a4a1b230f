"""Logs, on standard error: a JSON object a line, or text for a terminal."""

import logging
import sys
import time
from contextlib import suppress

import msgspec
import structlog


def configure_logs(level: str, style: str) -> None:
    as_text = style == "text" or (style == "auto" and sys.stderr.isatty())
    stamps: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
    ]
    # Plain tracebacks show no local variables, which could hold a password. Text is quoted, so
    # that nothing a sender wrote is obeyed by a terminal.
    text = structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty(),
        repr_native_str=True,
        exception_formatter=structlog.dev.plain_traceback,
    )
    json: list[structlog.typing.Processor] = [
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(_as_json),
    ]
    render = [text] if as_text else json
    structlog.configure(
        processors=[*stamps, *render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Logger(sys.stderr),
    )
    # The broker clients use the standard library's logging. Their debug lines can hold secrets.
    handler = logging.StreamHandler()
    strip = structlog.stdlib.ProcessorFormatter.remove_processors_meta
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(foreign_pre_chain=stamps, processors=[strip, *render])
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # It logs ten errors a second in an outage, of which an incident tells once.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


def _as_json(entry: object, **_: object) -> str:
    """The standard library would write `Infinity`, which is not JSON."""
    return msgspec.json.encode(entry, enc_hook=repr).decode()


class _Logger(structlog.WriteLogger):
    def msg(self, message: str) -> None:
        # The log may be on the very disk that is full, which must not stop the daemon.
        with suppress(OSError):
            super().msg(message)

    debug = info = warning = error = msg


class Throttle:
    """Lets each kind of line through once in a while, so that a bad stream cannot flood the log."""

    def __init__(self, seconds: float = 10) -> None:
        self._seconds = seconds
        self._next: dict[str, float] = {}

    def allows(self, kind: str) -> bool:
        now = time.monotonic()
        if now < self._next.get(kind, now):
            return False
        self._next[kind] = now + self._seconds
        return True
