"""Handing one email to the mail server."""

import smtplib
from concurrent.futures import Future
from contextlib import suppress

from django.core.mail import EmailMessage, get_connection
from django.core.mail.backends.smtp import EmailBackend

# In seconds. RFC 5321, 4.5.3.2.6: the server may take ten minutes over a message, and giving up sooner duplicates it.
REPLY_TIMEOUT = 600


def is_refusal(error: BaseException) -> bool:
    """Whether the server works, and has turned down this address or message. 421 says that it is shutting down."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return all(code != 421 for code, _ in error.recipients.values())
    return isinstance(error, smtplib.SMTPDataError) and error.smtp_code != 421


def explain(error: BaseException) -> str:
    """With the server's own words, if it gave any."""
    reply = next(iter(error.recipients.values())) if isinstance(error, smtplib.SMTPRecipientsRefused) else error.args
    if reply[1:] and isinstance(reply[1], bytes):
        return f"{type(error).__name__}: {reply[0]} {reply[1].decode(errors='replace')}"
    return f"{type(error).__name__}: {error}"


def transmit(message: EmailMessage, outcome: Future[None]) -> None:
    """`outcome` ends as soon as the server has taken the message, or with the reason why it has not."""
    server = get_connection()
    try:
        server.open()
        if isinstance(server, EmailBackend) and server.connection and server.connection.sock:
            server.connection.sock.settimeout(REPLY_TIMEOUT)
        server.send_messages([message])
    except Exception as error:  # whatever it is, it must be shown
        outcome.set_exception(error)
    else:
        outcome.set_result(None)
    with suppress(OSError):  # how the server takes QUIT changes nothing
        server.close()
