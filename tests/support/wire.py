"""A participant's browser reduced to its messages, for tests that send exactly what they choose."""

import json
import time
from contextlib import contextmanager

import httpx
from websockets.sync.client import connect

from rlwm_lab.domain.protocol import Begun
from rlwm_lab.domain.steps import STEPS


class Wire:
    def __init__(self, link, after=0):
        self.link = link
        response = httpx.post(f"{link}/begin?after={after}", verify=False, timeout=60)
        self.begun = Begun.model_validate_json(response.raise_for_status().content)
        self.run, self.position = self.begun.run, self.begun.position
        self.plan = self.begun.script.plan
        self.seq = 0

    def record(self, kind, **fields):
        self.seq += 1
        return {"kind": kind, "seq": self.seq, "client_time_ms": time.time() * 1000} | fields

    def welcome(self):
        return [self.record("consent", version=1, agreed=True), self.record("step_done", step=0)]

    def trials(self, count=10_000, step="learning", **fields):
        """The next trials of the plan, each answered with the first key."""
        records = []
        while len(records) < count and (due := STEPS[step]().next_trial(self.plan, self.position)):
            trial = {"phase": due.phase, "block": due.block.number, "trial": due.trial}
            trial |= {"stimulus": due.stimulus, "action": 1, "rt_ms": 500.0 + self.seq}
            records.append(self.record("trial", **trial | fields))
            STEPS[step]().pass_trial(self.position, due, due.correct_action == 1)
        return records

    def post(self, message):
        body = message if isinstance(message, str | bytes) else json.dumps(message)
        response = httpx.post(f"{self.link}/messages", content=body, verify=False, timeout=60)
        return response.raise_for_status().json()

    def send(self, records):
        [reply] = self.post({"type": "records", "run": self.run, "records": records})
        return reply

    def state(self):
        return self.post({"type": "hello", "run": self.run})[0]

    @contextmanager
    def socket(self, link=None):
        with connect((link or self.link).replace("http", "ws", 1) + "/socket") as socket:
            socket.send(json.dumps({"type": "hello", "run": self.run}))
            yield socket


def next_message(socket, kind):
    """The socket's next message of that type."""
    while (message := json.loads(socket.recv(30)))["type"] != kind:
        pass
    return message
