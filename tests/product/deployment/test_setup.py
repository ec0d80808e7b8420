"""What `rlwm setup` would write. `benchmarks/setup.py` runs it for real, in a system of its own."""

import os
import subprocess

import pytest
from click.testing import CliRunner

from rlwm_lab.cli import main
from rlwm_lab.server.setup import files, system
from rlwm_lab.server.setup.files import Answers
from tests.support.data import ROOT
from tests.support.servers import require

pytestmark = pytest.mark.skipif(os.name == "nt", reason="It is for Debian and Ubuntu")

MAILING = Answers(
    "lab.example.org",
    smtp_url="smtp://lab:hunter2$`x`@smtp.example.org:587",
    mail_from="O'Neill's \"Lab\" $(touch made) <lab@example.org>",
)


def texts(answers, settings_text=""):
    return {file.path.name: file.text for file in files.planned(answers, settings_text)}


@pytest.fixture
def dry_run(monkeypatch):
    monkeypatch.setattr(system, "text_of", lambda _path: "")  # whatever this computer has

    def run(*options, typed=None):
        return CliRunner().invoke(main, ["setup", "--dry-run", *options], typed)

    return run


def test_it_writes_the_caddyfile_that_is_tested_and_caddy_reads_both_kinds(tmp_path):
    require("caddy")
    tested = (ROOT / "Caddyfile").read_text("utf-8").replace("{$RLWM_DOMAIN}", "lab.example.org")
    tested = tested.replace("{$RLWM_SERVERS:127.0.0.1:8000}", "127.0.0.1:8000")
    assert texts(MAILING)["Caddyfile"].partition("\n")[2] == tested
    (tmp_path / "Caddyfile").write_text(texts(Answers("lab.test", "own-authority"))["Caddyfile"])
    assert b'"module":"internal"' in subprocess.check_output(["caddy", "adapt"], cwd=tmp_path)
    assert "Caddyfile" not in texts(Answers("lab.test", "own-proxy"))


def test_answers_stay_text_for_the_shell_that_reads_them(tmp_path):
    (tmp_path / "rlwm.env").write_text(texts(MAILING)["rlwm.env"])
    script = '. ./rlwm.env; echo "$RLWM_SMTP_URL"; echo "$RLWM_MAIL_FROM"'
    read = subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True)
    assert read.splitlines() == [MAILING.smtp_url, MAILING.mail_from]
    assert not (tmp_path / "made").exists()


def test_a_second_run_keeps_the_answers_and_the_administrators_own_lines():
    first = texts(MAILING)
    edited = first["rlwm.env"].replace("/var/lib/rlwm", "/srv") + "# Ours\nRLWM_LOGIN_HOURS=8\n"
    earlier = Answers.of_earlier_setup(edited, first["Caddyfile"])
    assert earlier == MAILING
    assert texts(earlier, edited) == first | {"rlwm.env": edited}
    without_mail = texts(Answers("lab.example.org"), edited)["rlwm.env"]
    assert "SMTP" not in without_mail
    assert "RLWM_LOGIN_HOURS=8" in without_mail


def test_a_second_run_keeps_the_sub_path_of_the_labs_own_proxy():
    edited = "RLWM_DATA=/srv\nRLWM_PUBLIC_URL=https://example.org/rlwm\n"
    assert texts(Answers.of_earlier_setup(edited, ""), edited)["rlwm.env"] == edited
    assert "=https://new.org\n" in texts(Answers("new.org", "own-proxy"), edited)["rlwm.env"]


def test_it_shows_every_file_and_no_password(dry_run):
    remote = ":s3,access_key_id=lab,secret_access_key=hunter3:bucket"
    options = ["--smtp-url", MAILING.smtp_url, "--mail-from", "lab@example.org"]
    shown = dry_run("--yes", "--domain", "Lab.Example.org", "--backup-remote", remote, *options)
    for part in ("root:rlwm, mode 640", "User=rlwm", "lab.example.org {", "RECIPIENT=age1"):
        assert part in shown.output
    assert "hunter" not in shown.output


def test_a_slip_is_asked_again_and_what_is_optional_can_be_left_out(dry_run):
    shown = dry_run(typed="lab.example.org {\nhttps://lab.example.org/\nsmtp.example.org\n\n\n")
    assert shown.exit_code == 0, shown.output
    assert "is not a domain name" in shown.output
    assert "must look like smtp://" in shown.output
    assert "RLWM_PUBLIC_URL=https://lab.example.org\n" in shown.output


@pytest.mark.parametrize(
    ("options", "refusal"),
    [
        ([], "Give --domain"),
        (["--domain", "a.org\nimport x"], "not a domain name"),
        (["--domain", "a.org", "--smtp-url", "smtp://a.org"], "RLWM_MAIL_FROM"),
        (["--domain", "a.org", "--backup-remote", "a\nLD_PRELOAD=x"], "line break"),
        (["--domain", "a.org", "--backup-recipient", "AGE-SECRET-KEY-1"], "public age key"),
    ],
)
def test_answers_with_which_no_server_could_start_are_refused(dry_run, options, refusal):
    shown = dry_run("--yes", *options)
    assert shown.exit_code != 0
    assert refusal in shown.output
