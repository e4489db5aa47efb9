"""Alerts by the list: the alerts page, a transformer's panel and the wall display."""

import re

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from diagnostics.condition.concerns import TRIPS
from fleet.accounts.access import requires
from fleet.alerts.evidence import Evidence
from fleet.alerts.lifecycle.responses import LONGEST_COMMENT, alerts_acknowledge
from fleet.alerts.lifecycle.states import State
from fleet.alerts.maintenance import maintenance_of
from fleet.alerts.models import CRITICAL, SEVERITIES, Alert, AlertQuerySet
from fleet.assets.models import Substation, Transformer
from fleet.assets.regions import in_region, region_of
from fleet.assets.search import matching
from fleet.assets.selectors import transformer_or_404
from fleet.dashboard.alerts.status import COUNTS
from fleet.findings.condition import condition_of, conditions_of, forbidden_units

PAGE = 50
ON_THE_WALL = 8
MOST_AT_ONCE = 10_000
NAMED = 5
UNSENT = "unsent_comment"  # in the session, until the next page puts it back in its box


class Filters(forms.Form):
    q = forms.CharField(
        required=False, widget=forms.SearchInput({"placeholder": "Transformer or text", "aria-label": "Search"})
    )
    severity = forms.ChoiceField(
        required=False, choices={"": "Any severity", **SEVERITIES}, widget=forms.Select({"aria-label": "Severity"})
    )
    substation = forms.ModelChoiceField(
        Substation.objects.all(),
        required=False,
        empty_label="All substations",
        widget=forms.Select({"aria-label": "Substation"}),
    )
    transformer = forms.CharField(required=False, widget=forms.HiddenInput)

    def narrow(self, alerts: AlertQuerySet) -> AlertQuerySet:
        self.is_valid()
        chosen = self.cleaned_data
        if chosen.get("severity"):
            alerts = alerts.filter(severity=chosen["severity"])
        if chosen.get("transformer"):
            alerts = alerts.filter(transformer__code__iexact=chosen["transformer"])
        if place := chosen.get("substation"):
            alerts = alerts.filter(Q(substation=place) | Q(transformer__substation=place))
        return matching(alerts, chosen.get("q", ""), "transformer__", ("title", "summary", "substation__name"))


def alerts(request: HttpRequest, tab: str) -> HttpResponse:
    filters = Filters(request.GET)
    region = region_of(request)
    found = filters.narrow(in_region(Alert.objects.with_places(), region))
    waiting = ""
    if tab == "alerts":
        listed = found.shown().by_urgency()
        seen = found.waiting().by_urgency().values_list("id", "annunciations")[:MOST_AT_ONCE]
        waiting = " ".join(f"{key}-{annunciations}" for key, annunciations in seen)
    elif tab == "alerts-set-aside":
        listed = found.set_aside().order_by("severity", "shelved_until", "-id")
    else:
        listed = found.filter(state=State.CLOSED).order_by("-raised", "-id")
    context = {
        "tab": tab,
        "filters": filters,
        "filtered": region or any(filters.cleaned_data.values()),
        "page": Paginator(listed, PAGE).get_page(request.GET.get("page")),
        "all_waiting": waiting,
        "waiting_count": len(waiting.split()),
    }
    if "HX-Request" in request.headers:
        return render(request, "alerts/rows.html", context)
    return render(request, "alerts/list.html", context | {"comment": request.session.pop(UNSENT, "")})


@require_POST
@requires("respond")
def acknowledge(request: HttpRequest) -> HttpResponse:
    """Takes alerts as `Alert.as_seen` names them: from the button that was pressed, or else from the ticked boxes."""
    named = request.POST.get("these") or " ".join(request.POST.getlist("ticked"))
    seen = {int(key): int(count) for key, count in re.findall(r"\b([0-9]{1,15})-([0-9]{1,9})\b", named)[:MOST_AT_ONCE]}
    comment = request.POST.get("comment", "")
    try:
        comment = forms.CharField(required=False, max_length=LONGEST_COMMENT).clean(comment)
    except forms.ValidationError as error:
        messages.error(request, f"Nothing was acknowledged. The comment: {error.messages[0]}")
        placed = False
    else:
        answered = alerts_acknowledge(seen=seen, actor=request.user, comment=comment)
        placed = _tell(request, answered, seen.keys() - {alert.id for alert in answered}, comment)
    if comment and not placed:
        request.session[UNSENT] = comment[: 2 * LONGEST_COMMENT]
    back = request.POST.get("back", "")
    return redirect(back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else "alerts")


def _tell(request: HttpRequest, answered: list[Alert], others: set[int], comment: str) -> bool:
    """Names what was answered and what was not. False if the comment has yet to reach an alert that it was for."""
    rest = list(Alert.objects.filter(id__in=others).with_places().by_urgency())
    changed, late = [alert for alert in rest if alert.waiting], [alert for alert in rest if not alert.waiting]
    if answered:
        messages.success(request, f"Acknowledged {_named(answered)}.")
    if late:
        added = " Your comment was added." if comment else ""
        messages.warning(request, f"Someone had already answered {_named(late)}.{added}")
    if changed:
        messages.warning(request, f"Not acknowledged, as there is news since you looked: {_named(changed)}.")
    if not answered and not rest:
        messages.warning(request, "Tick the alerts to acknowledge.")
    return bool(answered or late) and not changed


def _named(alerts: list[Alert]) -> str:
    names = "; ".join(map(str, sorted(alerts, key=lambda alert: alert.severity != CRITICAL)[:NAMED]))
    return f"{names}; and {len(alerts) - NAMED:,} more" if len(alerts) > NAMED else names


def panel(request: HttpRequest, code: str) -> HttpResponse:
    transformer = transformer_or_404(code)
    found = list(Alert.objects.open().filter(transformer=transformer).with_places().by_urgency()[:PAGE])
    tripped = any(alert.type in TRIPS for alert in found) or condition_of(transformer.id).trips
    links = Alert.objects.shown().filter(transformer=None, type="dead_link")
    links = links.filter(Q(substation=None) | Q(substation=transformer.substation_id))
    context = {
        "transformer": transformer,
        "alerts": found,
        "links": links.filter(cleared=None).with_places(),
        "waiting": [alert.as_seen for alert in found if alert.waiting],
        "evidence": tripped and Evidence(Alert(transformer=transformer)),
        "comment": request.session.pop(UNSENT, ""),
        "windows": maintenance_of([transformer])[transformer.id],
    }
    return render(request, "alerts/panel.html", context)


def wall(request: HttpRequest) -> HttpResponse:
    region = region_of(request)
    here, watched = in_region(Alert.objects.all(), region), in_region(Transformer.objects.filter(retired=False), region)
    counts = here.open().aggregate(**COUNTS)
    # Their alerts may have been answered or set aside, but the danger stands.
    silenced = Alert.objects.set_aside().filter(severity=CRITICAL, cleared=None).values("transformer")
    units = watched.filter(Q(id__in=forbidden_units()) | Q(id__in=silenced))
    shown = list(units[: ON_THE_WALL + 1])
    conditions = conditions_of([unit.id for unit in shown])
    rows = ON_THE_WALL - 2 * bool(shown)
    context = {
        "counts": counts,
        "dangerous": [(unit, conditions[unit.id]) for unit in shown[:ON_THE_WALL]],
        "more_dangerous": len(shown) > ON_THE_WALL,
        "region": region,
        "alerts": here.shown().with_places().by_urgency()[:rows],
        "more": max(0, counts["critical"] + counts["warning"] - rows),
        "watched": watched.count(),
    }
    return render(request, "alerts/wall_board.html" if "HX-Request" in request.headers else "alerts/wall.html", context)
