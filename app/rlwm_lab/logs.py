"""Our messages name nobody, but a library's error may quote the data that it stumbled on."""

import logging
import re
import sys
import time

OUTAGE_REPEAT_S = 30
_OUTAGE = "The database is not answering: %s"
_QUOTED = re.compile(
    r"""
    (DETAIL:\s+) .*                           # PostgreSQL quotes rows and keys
    | (input_value=) .*                       # pydantic quotes its input
    | (/(?:p|join|welcome)/) [\w-]{16,}       # a link's token
    """,
    re.VERBOSE,
)


class Discreet(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _QUOTED.sub(r"\1\2\3…", super().format(record))


def outage(error: BaseException | None) -> str | None:
    """Why the database does not answer, if that is the error. All drivers share the name."""
    if not any(kind.__name__ == "OperationalError" for kind in type(error).__mro__):
        return None
    return str(getattr(error, "orig", error)).partition("\n")[0]


def log_outage(error: BaseException) -> None:
    logging.getLogger(__name__).warning(_OUTAGE, outage(error))


class BriefOutages(logging.Filter):
    """Every thread meets the same outage. One line now and then says all there is to say."""

    _quiet_until = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        # The error being handled, as the job queue puts its tracebacks into the message.
        if not (reason := outage(record.exc_info[1] if record.exc_info else sys.exception())):
            return True
        if time.monotonic() < self._quiet_until:
            return False
        self._quiet_until = time.monotonic() + OUTAGE_REPEAT_S
        record.msg, record.args = _OUTAGE, (reason,)
        record.exc_info = record.exc_text = None
        return True


def start_logging() -> None:
    # Below WARNING, uvicorn logs the path of each socket, which holds a token.
    handler = logging.StreamHandler()
    handler.setFormatter(Discreet("%(asctime)s %(levelname)s %(message)s"))
    handler.addFilter(BriefOutages())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("rlwm_lab").setLevel(logging.INFO)
    queue = logging.getLogger("dbos")  # or it would make a handler of its own
    queue.handlers, queue.propagate = [handler], False
