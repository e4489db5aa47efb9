"""The weekly review by email, for those who ask for it."""

from collections import defaultdict
from datetime import datetime, time, timedelta

from django.conf import settings
from django.db import transaction
from django.template.loader import render_to_string
from django.utils import timezone

from fleet.alerts.delivery.recipients import mail_letter, reachable
from fleet.assets.regions import region_names
from fleet.work.models import ReviewReader
from fleet.work.review import weekly_review

MONDAYS_AT = time(7)  # on the site's clock


@transaction.atomic
def reviews_mail() -> None:
    """Queues it for each reader who has not had this week's, so a site that was down on Monday catches up."""
    readers = ReviewReader.objects.filter(mailed__lt=_last_due(), user__in=reachable()).select_related("user")
    by_region, regions = defaultdict(list), set(region_names())
    for reader in readers.select_for_update(of=["self"], skip_locked=True):
        # For a region that is gone they get the whole fleet, since an empty review would read as "nothing wrong".
        by_region[reader.region if reader.region in regions else ""].append(reader.user)
    for region, users in by_region.items():
        subject = f"Weekly review of {region or 'the fleet'}, {timezone.localdate()}"
        context = {"subject": subject, "sections": weekly_review(region, simulated=False), "site": settings.SITE_URL}
        mail_letter(users, subject, render_to_string("work/review.txt", context))
        ReviewReader.objects.filter(user__in=users).update(mailed=timezone.now())


def _last_due() -> datetime:
    now = timezone.localtime()
    monday = datetime.combine(now.date() - timedelta(now.weekday()), MONDAYS_AT, now.tzinfo)
    return monday if monday <= now else monday - timedelta(weeks=1)
