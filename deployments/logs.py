"""Logs on standard error: JSON lines, or plain lines for a terminal. They hold no token or key."""

import json
import logging
import os
from datetime import UTC, datetime
from typing import Any

FORMAT_VARIABLE = "MOTIONSERVE_LOG_FORMAT"
"""`plain` or `json`. It is a variable because Ray's workers cannot see the user's terminal."""


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level, event = record.levelname.lower(), record.getMessage()
        fields = dict(getattr(record, "fields", {}))
        trace = self.formatException(record.exc_info) if record.exc_info else ""
        if os.environ.get(FORMAT_VARIABLE) == "plain":
            details = " ".join(f"{name}={value}" for name, value in fields.items())
            start = f"{self.formatTime(record, '%H:%M:%S')} {level:7} {event}"
            return f"{start}  {details}\n{trace}".rstrip()
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": level, "event": event, "pid": os.getpid(), **fields}
        return json.dumps(line | {"traceback": trace} if trace else line, default=str)


def configure(name: str, level: int = logging.ERROR) -> logging.Logger:
    """Make the logger `name` write records from `level` up in the service's format."""
    logger, handler = logging.getLogger(name), logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(level)
    return logger


_logger = configure("motionserve.service", logging.INFO)


def info(event: str, **fields: Any) -> None:
    _logger.info(event, extra={"fields": fields})


def warning(event: str, **fields: Any) -> None:
    _logger.warning(event, extra={"fields": fields})


def failure(event: str, error: BaseException, **fields: Any) -> None:
    """Log a fault of the service's own, with its traceback."""
    _logger.error(event, exc_info=error, extra={"fields": fields})
