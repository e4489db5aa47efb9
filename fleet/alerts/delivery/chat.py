"""Chat, text messages and webhooks, through Apprise. It is imported only when used, since that takes a second."""

import re
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction
from django.template.loader import render_to_string

from fleet.accounts.audit import audit
from fleet.alerts.delivery.news import News
from fleet.alerts.models import CRITICAL, Delivery, Destination

# With the template's cuts, these keep a message under the 1,600 characters that text-message gateways take.
IN_FULL, LISTED = 1, 4
# In seconds. With Apprise's own four, a slow receiver would be sent the same message for ever.
REPLY_TIMEOUT = 30


class Message(NamedTuple):
    title: str
    body: str
    notify_type: str


class NotDelivered(OSError):
    """In our own words, since those of Apprise and of the receiver may quote the address."""


def compose(deliveries: Sequence[Delivery]) -> Message:
    news = News(deliveries)
    context = news.context(0 if news.withdrawn else IN_FULL, LISTED)
    alarming = news.alerts and not news.withdrawn
    kind = ("failure" if news.alerts[0].severity == CRITICAL else "warning") if alarming else "info"
    return Message(news.heading[:200], render_to_string("alerts/chat.txt", context).strip(), kind)


def transmit(address: str, message: Message, outcome: Future[None]) -> None:
    """`outcome` ends when the service has taken the message, or with the reason why it has not."""
    from apprise import Apprise

    try:
        result = Apprise(_service(address)).notify(**message._asdict(), body_format="text")
        said = " ".join(entry.message for entry in result.logs())
    except Exception as error:  # whatever it is, it must be shown
        outcome.set_exception(NotDelivered(f"The address cannot be used ({type(error).__name__})."))
        return
    if result:
        outcome.set_result(None)
    elif status := re.search(r"error=([1-5]\d\d)\b", said):
        outcome.set_exception(NotDelivered(f"The receiver answered with HTTP status {status[1]}."))
    else:
        outcome.set_exception(NotDelivered("The receiver was not reached, did not answer in time, or refused it."))


def service_name(address: str) -> str:
    """Such as Slack. Nothing is sent."""
    return str(_service(address).service_name)


def _service(address: str) -> Any:
    from apprise import Apprise, AppriseAsset

    # An address may read no file of this server. A redirected POST would be repeated as a GET, and seem delivered.
    asset = AppriseAsset(app_id="Coilwatch", async_mode=False, allow_path="", http_redirects=False)
    asset.image_url_mask = asset.image_url_logo = ""
    service = None if re.search(r"\s", address) else Apprise.instantiate(address, asset)
    if service is None:
        raise ValidationError(
            "This is not one address that Apprise knows. For a webhook of your own, write jsons:// in place of "
            "https://, or json:// in place of http://."
        )
    service.socket_read_timeout = max(service.socket_read_timeout, REPLY_TIMEOUT)
    return service


@transaction.atomic
def destination_save(*, destination: Destination, new_address: str, actor: object) -> None:
    if new_address:
        destination.address, destination.service = new_address, service_name(new_address)
    destination.save()
    details = {"service": destination.service, "level": destination.level, "region": destination.region}
    audit(actor, "set destination", destination, **details, new_address=bool(new_address))


@transaction.atomic
def destination_remove(*, destination: Destination, actor: object) -> None:
    audit(actor, "removed destination", destination)
    destination.delete()
