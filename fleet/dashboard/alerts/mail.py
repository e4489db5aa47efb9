"""A person's email alerts, and the outbox."""

from typing import Any, cast
from urllib.parse import quote

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import Count, Max, Min, Q
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from fleet.accounts.access import requires
from fleet.accounts.models import User
from fleet.accounts.roles import can
from fleet.alerts.delivery.recipients import Audience, Level, Place, levels_of, mail_test, subscriptions_set
from fleet.alerts.delivery.schedule import mail_retry
from fleet.alerts.lifecycle.timers import ESCALATE_AFTER
from fleet.alerts.models import Delivery
from fleet.assets.models import Substation
from fleet.assets.regions import region_names
from fleet.dashboard.safety.edits import EditForm

LISTED = 20


class SubscriptionsForm(EditForm):
    address = forms.EmailField(label="Your email address", required=False, max_length=254)
    everywhere = forms.ChoiceField(label="For the whole fleet", choices=Level.choices)
    substation = forms.ModelChoiceField(
        Substation.objects.filter(simulated=False), label="Add a substation", required=False, empty_label="None"
    )
    level = forms.ChoiceField(label="For that substation", choices=[("", "Choose"), *Level.choices], required=False)

    def __init__(self, data: Any, user: User) -> None:
        levels = levels_of(user)
        super().__init__(data, initial={"address": user.email, "everywhere": levels[None]})
        self.places: dict[str, Place] = {}  # by the name of its field
        regions = {key: f"{key} (now without substations)" for key in levels if isinstance(key, str)}
        regions |= {name.lower(): name for name in region_names().filter(simulated=False)}
        self.regions = [self._add(f"in_{key}", key, name, "the whole fleet", levels) for key, name in regions.items()]
        self.substations = [
            self._add(f"at_{site.id}", site.id, site.name, site.region or "the whole fleet", levels)
            for site in Substation.objects.filter(id__in=[key for key in levels if isinstance(key, int)])
        ]

    def _add(self, name: str, place: Place, label: str, wider: str, levels: dict[Place, str]) -> forms.BoundField:
        name, choices = quote(name, safe=""), [("", f"As for {wider}"), *Level.choices]
        self.fields[name] = forms.ChoiceField(label=label, choices=choices, required=False, initial=levels.get(place))
        self.places[name] = place
        return self[name]

    def clean(self) -> None:
        substation, level = self.cleaned_data.get("substation"), self.cleaned_data.get("level")
        if level and not substation and "substation" not in self.errors:
            self.add_error("substation", "Choose the substation that this level is for.")
        elif substation and not level and "level" not in self.errors:
            self.add_error("level", f"Choose what you want to get for {substation}.")

    def levels(self) -> dict[Place, str]:
        chosen = self.cleaned_data
        levels = {None: chosen["everywhere"]} | {place: chosen[name] for name, place in self.places.items()}
        if chosen["substation"]:
            levels[chosen["substation"].id] = chosen["level"]
        return {place: level for place, level in levels.items() if level}


def subscriptions(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    form = SubscriptionsForm(request.POST or None, user)
    if form.is_valid():
        subscriptions_set(user=user, address=form.cleaned_data["address"], levels=form.levels())
        if "test" in request.POST and user.email and settings.EMAIL_ENABLED:
            mail_test(to=user)
            messages.success(request, f"Saved. A test is on its way to {user.email}; the outbox shows how it fares.")
        else:
            messages.success(request, "Saved." if user.email else "Saved. Without an address, you get no email.")
        return redirect("subscriptions")
    context = {"tab": "subscriptions", "form": form, "escalation_minutes": ESCALATE_AFTER.seconds // 60}
    audience = Audience()
    context |= {"nobody": not audience.for_any_critical(), "refused": user.id in audience.refused}
    return render(request, "alerts/subscriptions.html", context)


def outbox(request: HttpRequest) -> HttpResponse:
    """One line for each message, unsent ones first. Those who answer alerts see everybody's."""
    rows = (
        Delivery.objects.all() if can(request.user, "respond") else Delivery.objects.filter(recipient=request.user.pk)
    )
    rows = rows.annotate(person=Coalesce("user__username", "destination__name"))
    newest = Delivery.objects.aggregate(last=Max("id"))["last"] or 0
    lately = rows.filter(due=None, id__gt=newest - 20_000)
    summary = {
        "alerts": Count("alert", distinct=True),
        "queued": Min("created"),
        "tries": Max("attempts"),
        "cause": Max("error"),
        "withdrawals": Count("id", filter=Q(purpose=Delivery.Purpose.WITHDRAWAL)),
    }
    unsent = rows.exclude(due=None).values("recipient", "person", "subject").annotate(**summary, retry=Min("due"))
    done = lately.values("sent", "recipient", "person", "subject", "address").annotate(**summary, last=Max("id"))
    context = {"unsent": unsent.order_by("retry"), "done": done.order_by("-last")[:LISTED]}
    return render(request, "alerts/outbox.html", context)


@require_POST
@requires("respond")
def retry(request: HttpRequest) -> HttpResponse:
    mail_retry()
    return redirect("subscriptions")
