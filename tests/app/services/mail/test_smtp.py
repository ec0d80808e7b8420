"""Mail leaves encrypted, and nothing that anyone typed becomes a header."""

import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from rlwm_lab.services.mail import smtp
from rlwm_lab.settings import Settings
from tests.support.mail import SENDER, Inbox

MAIL = smtp.Mail("someone@example.org", "Hello", "A text")
# aiosmtpd warns of its own attribute whenever anyone logs in.
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data:DeprecationWarning")


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    """The mail server's, from an authority that we trust. Loopback counts as remote meanwhile."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    monkeypatch.setattr(smtp, "is_loopback_host", lambda _host: False)
    return context


def send(inbox, start="smtp://", mail=MAIL):
    smtp.send(Settings(smtp_url=f"{start}127.0.0.1:{inbox.port}", mail_from=SENDER), mail)


def test_the_password_and_the_mail_go_over_starttls(certificate):
    def check(_server, _session, _envelope, _mechanism, login):
        return AuthResult(success=login == (b"lab@example.org", b"p/ss@word"), handled=False)

    with Inbox(tls_context=certificate, auth_required=True, authenticator=check) as inbox:
        send(inbox, "smtp://lab@example.org:p%2Fss@word@")
        with pytest.raises(smtp.NotSent, match="user name and password"):
            send(inbox, "smtp://lab@example.org:wrong@")
    assert [mail.is_encrypted for mail in inbox.messages] == [True]


def test_smtps_is_encrypted_from_the_first_byte(certificate):
    with Inbox(ssl_context=certificate) as inbox:
        send(inbox, "smtps://")
    assert [mail.is_encrypted for mail in inbox.messages] == [True]


def test_nothing_goes_to_a_remote_server_without_tls_or_trust(certificate, monkeypatch):
    with Inbox() as plain, pytest.raises(smtp.NotSent, match="offers no TLS"):
        send(plain)
    monkeypatch.delenv("SSL_CERT_FILE")
    with Inbox(tls_context=certificate) as unknown, pytest.raises(smtp.NotSent, match="trusted"):
        send(unknown)
    assert plain.messages == unknown.messages == []


def test_a_subject_arrives_as_the_text_that_it_is():
    subjects = ["Hi\r\nBcc: spy@example.org", "=?utf-8?q?x=0ABcc:_spy@example.org?=", "Ação " * 40]
    with Inbox() as inbox:
        for subject in subjects:
            send(inbox, mail=smtp.Mail(MAIL.to, subject, ".\r\nQUIT\r\n"))
    for subject, mail in zip(subjects, inbox.messages, strict=True):
        assert mail["Subject"] == " ".join(subject.split())
        assert (mail["Bcc"], mail.recipients, mail.text) == (None, [MAIL.to], ".\r\nQUIT\r\n")


@pytest.mark.parametrize(
    "address", ["a@b.org\r\nBcc: c@d.org", "a@b.org, c@d.org", "=?utf-8?q?a?=@b.org", "g:a@b.org"]
)
def test_an_address_that_could_mean_more_is_never_used(address):
    with pytest.raises(smtp.NotSent, match="address cannot be used"):
        smtp.send(Settings(), smtp.Mail(address, "Hello", "A text"))
