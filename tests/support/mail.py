"""A real mail server on loopback, a receiver of webhooks, and a clock that tests can move."""

import json
import threading
from contextlib import contextmanager
from datetime import datetime
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zoneinfo import ZoneInfo

from aiosmtpd.controller import Controller

from rlwm_lab.store import clock
from tests.support.waiting import free_port

SENDER = "Memory Lab <lab@example.org>"


class Inbox:
    """Set `refusal` to have recipients refused, and `on_message` to act as a message arrives."""

    def __init__(self, port=None, **options):
        self.port = port or free_port()
        self.messages, self.refusal, self.on_message = [], "", None
        self.settings = {"smtp_url": f"smtp://127.0.0.1:{self.port}", "mail_from": SENDER}
        self._server = Controller(self, "127.0.0.1", self.port, server_hostname="mail", **options)

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if self.refusal:
            return f"{self.refusal} <{address}>"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, _session, envelope):
        message = message_from_bytes(envelope.content, policy=policy.default)
        message.recipients = envelope.rcpt_tos
        message.is_encrypted = server.transport.get_extra_info("ssl_object") is not None
        message.text = message.get_body().get_content()
        self.messages.append(message)
        if self.on_message:
            self.on_message()
        return "250 OK"

    def take(self):
        """What has arrived since the last call."""
        taken, self.messages = self.messages, []
        return taken


@contextmanager
def webhook():
    """Yields its Apprise URL, and the list of what is posted to it."""
    posted = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"json://127.0.0.1:{server.server_port}/secret-path", posted
        server.shutdown()


class Clock:
    """The time of this process's installation. It stands still between moves."""

    def __init__(self, monkeypatch, moment):
        self.moment = moment
        monkeypatch.setattr(clock, "seconds", lambda: self.moment.timestamp())

    def set(self, text, zone="UTC"):
        self.moment = datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone))


def zone_in_daytime():
    """A time zone in which it is now between 9:00 and 18:00."""
    names = ("Europe/London", "America/Chicago", "Pacific/Honolulu", "Asia/Tokyo", "Asia/Dubai")
    return next(name for name in names if 9 <= datetime.now(ZoneInfo(name)).hour < 18)
