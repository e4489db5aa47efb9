from typing import Any

from django.conf import settings
from django.http import HttpRequest

from fleet.accounts.roles import RIGHTS
from fleet.assets.regions import in_no_region, region_names


def site(request: HttpRequest) -> dict[str, Any]:
    role = getattr(getattr(request, "user", None), "role", "")
    return {
        "can": dict.fromkeys(RIGHTS.get(role, ()), True),
        "demo": settings.DEMO,
        "email_enabled": settings.EMAIL_ENABLED,
        "regions": region_names(),  # queried only by a page that shows them
        "in_no_region": in_no_region().filter(simulated=False),
        "site_zone": settings.TIME_ZONE,
    }
