import re
import subprocess
import sys

import pytest

from rlwm.errors import InputError
from rlwm_lab.domain import protocol
from rlwm_lab.settings import Settings, load_settings
from rlwm_lab.web import middleware
from tests.support.data import ROOT

PAGE = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")


def test_the_page_lists_exactly_the_settings_with_their_defaults():
    ours = PAGE.partition("Other programs")[0]
    listed = dict(re.findall(r"^\| `RLWM_(\w+)` \| (.+?) \|", ours, re.MULTILINE))
    assert set(listed) == {name.upper() for name in Settings.model_fields}
    for name, field in Settings.model_fields.items():
        assert field.default is None or str(field.default) in listed[name.upper()]


def test_the_page_states_the_limits_on_requests():
    assert f"| {middleware.MAX_FORM_BYTES / 1e6:g} MB, and" in PAGE
    assert f"| {middleware.MAX_UPLOAD_BYTES / 1e6:g} MB in all" in PAGE
    assert (
        f"{protocol.MAX_MESSAGE_BYTES:,} bytes and {protocol.MAX_RECORDS_PER_MESSAGE} rec" in PAGE
    )
    assert f"| {protocol.MAX_MESSAGES_PER_S} a second" in PAGE


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("RLWM_PUBLIC_URL", "lab.example.org"),
        ("RLWM_PUBLIC_URL", "https://lab.example.org:port"),
        ("RLWM_PUBLIC_URL", "https://lab.example.org/?page=1"),
        ("RLWM_DATABASE_URL", "mysql://rlwm:secret@localhost/rlwm"),
        ("RLWM_DATABASE_URL", "postgresql://rlwm:secret@localhost:port/rlwm"),
        ("RLWM_BACKUP_KEEP_DAYS", "0"),
        ("RLWM_LOGIN_HOURS", "a day"),
        ("RLWM_SMTP_URL", "smtp://lab:secret/word@smtp.example.org"),
        ("RLWM_MAIL_FROM", "Lab <lab@example.org>\nBcc: secret@example.org"),
        ("RLWM_BACKUP_RECIPIENT", "a secret key"),
        ("RLWM_BACKUP_REMOTE", "secret-bucket"),
        ("RLWM_BACKUP_REMOTE", "s3://secret-bucket/rlwm"),
        ("RLWM_OIDC_ISSUER", "http://login.example.org"),
    ],
)
def test_an_unusable_setting_is_named_and_its_value_is_not_shown(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=f"{name} is not usable") as refusal:
        load_settings()
    assert "secret" not in str(refusal.value)


def test_backups_cannot_be_sent_anywhere_without_a_key(monkeypatch):
    monkeypatch.setenv("RLWM_BACKUP_REMOTE", "offsite:bucket")
    with pytest.raises(InputError, match=r"RLWM_BACKUP_RECIPIENT .* only encrypted backups"):
        load_settings()


def test_a_server_loads_no_library_of_a_part_that_is_not_set_up():
    code = "import sys, rlwm_lab.server.serving; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "rlwm_lab.web.routes.single_sign_on" in loaded
    optional = {"apprise", "authlib", "joserfc", "psutil", "pyrage", "requests"}
    assert not optional.intersection(loaded)
