import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from playwright.sync_api import expect

from tests.support.participant import Participant


@pytest.fixture
def scratch():
    with TemporaryDirectory() as folder:  # with a short path, as users have
        yield Path(folder)


def test_the_demo_runs_from_the_wheel_and_leaves_no_data(installed, scratch, new_page):
    packages = {path.name for path in installed.iterdir() if path.suffix != ".dist-info"}
    assert packages == {"rlwm", "rlwm_lab", "rlwm_frontend", "rlwm_migrations"}
    env = {"PYTHONPATH": str(installed), "TMPDIR": str(scratch), "RLWM_DATABASE_URL": "not ours"}
    command = [sys.executable, "-m", "rlwm_lab", "demo", "--port", "0"]
    with subprocess.Popen(
        command, env=os.environ | env, cwd=scratch, stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            watch, take_part, results = (demo.stdout.readline().split()[-1] for _ in range(3))
            board = new_page()
            board.goto(watch)
            expect(board.get_by_text("P012").first).to_be_visible()
            visitor = Participant(new_page(), take_part)
            assert len(visitor.play(trials=1)) == 1
            assert visitor.page.evaluate("document.querySelector('.stage img').naturalWidth")
            board.goto(results)
            expect(board.locator(".report")).to_be_visible(timeout=240_000)
        finally:
            demo.terminate()
    assert os.name == "nt" or not [file for file in scratch.rglob("*") if file.is_file()]
