"""Handing a message to the mail server that the administrator has set."""

import re
import smtplib
import ssl
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from email.header import Header
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import format_datetime, formataddr, parseaddr
from urllib.parse import unquote, urlsplit

from rlwm.errors import InputError
from rlwm_lab.settings import Settings, is_loopback_host
from rlwm_lab.store.schema import now
from rlwm_lab.tokens import new_token

TIMEOUT_S = 20
USUAL_PORTS = {"smtp": 587, "smtps": 465}
# RFC 5322's dot-atom, but never "=?", which mail programs would decode as an encoded word.
_ADDRESS = re.compile(r"(?!.*=\?)[\w!#$%&'*+/=?^`{|}~.-]{1,64}@[A-Za-z0-9.-]{1,253}", re.ASCII)


class NotSent(Exception):
    """Its message is ours and never the mail server's, whose answers quote addresses."""

    def __init__(self, reason: str, *, is_final: bool = False) -> None:
        super().__init__(reason)
        self.is_final = is_final  # trying again would not help


@dataclass(frozen=True)
class Mail:
    to: str
    subject: str
    text: str
    calendar: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)  # of our own making, in ASCII
    # The same for each attempt, so that a mail program can drop a copy that a crash has caused.
    key: str = field(default_factory=new_token)


def plain_address(typed: str) -> str:
    """One address in ASCII, which can mean nothing else in a header or in SMTP."""
    local, _, domain = typed.strip().rpartition("@")
    with suppress(UnicodeError):
        if _ADDRESS.fullmatch(address := f"{local}@{domain.encode('idna').decode()}"):
            return address
    raise InputError(f'"{typed:.80}" is not an e-mail address that mail can be sent to.')


def send(settings: Settings, mail: Mail) -> None:
    try:
        recipient = plain_address(mail.to)
    except InputError:
        raise NotSent("the address cannot be used", is_final=True) from None
    name, sender = parseaddr(settings.mail_from or "")
    message = _message(mail, recipient, name, sender)
    with connected(settings) as server:
        server.send_message(message, sender, [recipient])


@contextmanager
def connected(settings: Settings) -> Iterator[smtplib.SMTP]:
    """Encrypted and logged in. Whatever fails, here or in the body, raises `NotSent`."""
    url = urlsplit(settings.smtp_url or "")
    if not url.hostname:
        raise NotSent("RLWM_SMTP_URL is not set")
    place = url.hostname, url.port or USUAL_PORTS[url.scheme]
    is_local, context = is_loopback_host(url.hostname), ssl.create_default_context()
    greeting = urlsplit(settings.address).hostname
    with _plain_errors():
        if url.scheme == "smtps":
            server: smtplib.SMTP = smtplib.SMTP_SSL(
                *place, greeting, timeout=TIMEOUT_S, context=context
            )
        else:
            server = smtplib.SMTP(*place, greeting, timeout=TIMEOUT_S)
        with closing(server):
            server.ehlo_or_helo_if_needed()
            if url.scheme == "smtp" and server.has_extn("starttls"):
                if is_local:  # a relay on this computer has a certificate that it made itself
                    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
                server.starttls(context=context)
            elif url.scheme == "smtp" and not is_local:
                raise NotSent("the mail server offers no TLS")
            if url.username:
                server.login(unquote(url.username), unquote(url.password or ""))
            yield server
            with suppress(OSError):  # it has taken the message, however it says goodbye
                server.quit()


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except smtplib.SMTPRecipientsRefused as error:
        [(code, _)] = error.recipients.values()
        reason = f"the mail server refused the address (code {code})"
        raise NotSent(reason, is_final=code >= 500) from None
    except (smtplib.SMTPAuthenticationError, smtplib.SMTPNotSupportedError, UnicodeError):
        raise NotSent("the mail server did not take the user name and password") from None
    except smtplib.SMTPResponseException as error:
        raise NotSent(f"the mail server refused it (code {error.smtp_code})") from None
    except ssl.SSLCertVerificationError:
        raise NotSent("the mail server's certificate is not trusted") from None
    except OSError:
        raise NotSent("the mail server cannot be reached") from None


def _message(mail: Mail, recipient: str, sender_name: str, sender: str) -> Message:
    """Not an `EmailMessage`, which would decode an encoded word that someone has typed."""
    message: Message = MIMEText(mail.text, "plain", "utf-8")
    if mail.calendar:
        attachment = MIMEText(mail.calendar.decode(), "calendar", "utf-8")
        attachment.add_header("Content-Disposition", "attachment", filename="appointment.ics")
        message = MIMEMultipart(_subparts=[message, attachment])
    subject = " ".join(mail.subject.split())
    is_plain = subject.isascii() and subject.isprintable() and "=?" not in subject
    headers = {
        "Subject": subject if is_plain else Header(subject, "utf-8", None, "Subject").encode(),
        "From": formataddr((sender_name, sender)),
        "To": recipient,
        "Date": format_datetime(now()),
        "Message-ID": f"<{mail.key}@{sender.partition('@')[2]}>",
        "Auto-Submitted": "auto-generated",
        **mail.headers,
    }
    for name, value in headers.items():
        message[name] = value
    # Folding would put a line break before a long address, which some mail programs then ignore.
    message.policy = message.policy.clone(max_line_length=998)
    return message
