"""Structured logs: one JSON object a line, on standard error. They never hold a token or a key."""

import json
import logging
import os
from datetime import UTC, datetime
from typing import Any


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            "pid": os.getpid(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def adopt(name: str, level: int) -> logging.Logger:
    """Make the logger `name` write JSON lines."""
    logger, handler = logging.getLogger(name), logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(level)
    return logger


_logger = adopt("motionserve.service", logging.INFO)


def info(event: str, **fields: Any) -> None:
    _logger.info(event, extra={"fields": fields})


def warning(event: str, **fields: Any) -> None:
    _logger.warning(event, extra={"fields": fields})


def failure(event: str, error: BaseException, **fields: Any) -> None:
    """A fault of ours, with its traceback."""
    _logger.error(event, exc_info=error, extra={"fields": fields})
