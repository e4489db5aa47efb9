"""The email that tells one person of one or many alerts."""

from collections.abc import Sequence
from email.utils import parseaddr
from hashlib import sha256

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string

from fleet.accounts.models import User
from fleet.alerts.delivery.news import News
from fleet.alerts.models import Delivery

IN_FULL = 5
LISTED = 500  # one line each; mail servers refuse, and phones clip, much longer messages


def compose(user: User, deliveries: Sequence[Delivery]) -> EmailMultiAlternatives:
    news = News(deliveries)
    message = EmailMultiAlternatives(f"[Coilwatch] {news.heading}", deliveries[0].text, to=[user.email])
    if news.withdrawn:
        message.body = render_to_string("alerts/withdrawal.txt", news.context(0, LISTED))
    elif deliveries[0].purpose != Delivery.Purpose.LETTER:
        context = news.context(IN_FULL, LISTED)
        message.body = render_to_string("alerts/email/message.txt", context)
        message.attach_alternative(render_to_string("alerts/email/message.html", context), "text/html")
    # The same email has the same id at every try, by which mailboxes can drop a duplicate.
    digest = sha256(repr([message.body, [(row.id, row.created) for row in deliveries]]).encode()).hexdigest()[:32]
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    message.extra_headers = {"Auto-Submitted": "auto-generated", "Message-ID": f"<{digest}@{domain}>"}
    return message
