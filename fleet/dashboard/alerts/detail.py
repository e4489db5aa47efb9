"""One alert: its evidence, its record, and what can be done with it."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from fleet.accounts.access import requires
from fleet.accounts.roles import can
from fleet.alerts.evidence import Evidence
from fleet.alerts.lifecycle import responses
from fleet.alerts.lifecycle.states import Event, after
from fleet.alerts.models import Alert

SHELVING_MINUTES = {15: "15 minutes", 60: "1 hour", 240: "4 hours", 720: "12 hours", 1440: "1 day", 10_080: "7 days"}
PARTS = {"summary": "alerts/summary.html", "readings": "alerts/readings.html", "response": "alerts/response.html"}
LONGEST_HISTORY = 200


class Response(forms.Form):
    NEEDS_TEXT = {"comment": "Write the comment first.", "shelve": "Give a reason.", "remove": "Give a reason."}
    DONE = {
        "acknowledge": "Acknowledged",
        "restore": "Restored",
        "comment": "Commented on",
        "shelve": "Shelved",
        "remove": "Took out of service",
    }

    do = forms.ChoiceField(choices=DONE)
    seen = forms.IntegerField()
    comment = forms.CharField(required=False, max_length=responses.LONGEST_COMMENT)
    minutes = forms.TypedChoiceField(required=False, choices=SHELVING_MINUTES, coerce=int, empty_value=None)

    def clean(self) -> None:
        action = self.cleaned_data.get("do")
        if action in self.NEEDS_TEXT and self.cleaned_data.get("comment") == "":
            raise forms.ValidationError(self.NEEDS_TEXT[action])

    def carry_out(self, alert: Alert, actor: object) -> None:
        text, seen = self.cleaned_data["comment"], self.cleaned_data["seen"]
        match self.cleaned_data["do"]:
            case "acknowledge":
                responses.alert_acknowledge(alert=alert, actor=actor, comment=text, seen=seen)
            case "comment":
                responses.alert_comment(alert=alert, actor=actor, comment=text)
            case "shelve":
                duration = timedelta(minutes=self.cleaned_data["minutes"] or 60)
                responses.alert_shelve(alert=alert, actor=actor, reason=text, duration=duration, seen=seen)
            case "remove":
                if not can(actor, "edit"):
                    raise PermissionDenied
                responses.alert_remove(alert=alert, actor=actor, reason=text, seen=seen)
            case "restore":
                responses.alert_restore(alert=alert, actor=actor, comment=text)


def alert_page(request: HttpRequest, key: int) -> HttpResponse:
    return render(request, PARTS.get(request.GET.get("part", ""), "alerts/alert.html"), _context(key))


@require_POST
@requires("respond")
def respond(request: HttpRequest, key: int) -> HttpResponse:
    alert, form = get_object_or_404(Alert, id=key), Response(request.POST)
    if form.is_valid():
        try:
            form.carry_out(alert, request.user)
            messages.success(request, f"{form.DONE[form.cleaned_data['do']]} {alert}.")
            return redirect(alert)
        except responses.Refused as refusal:
            form.add_error(None, str(refusal))
        except forms.ValidationError as error:
            form.add_error(None, error)
    return render(request, "alerts/alert.html", _context(key) | {"form": form})


def _context(key: int) -> dict[str, Any]:
    alert = get_object_or_404(Alert.objects.with_places().select_related("finding"), id=key)
    longest = responses.LONGEST_SHELVING[alert.severity] / timedelta(minutes=1)
    durations = {minutes: label for minutes, label in SHELVING_MINUTES.items() if minutes <= longest}
    return {
        "alert": alert,
        "evidence": Evidence(alert),
        "history": alert.history.order_by("-id")[:LONGEST_HISTORY],
        "deliveries": alert.deliveries.select_related("user").order_by("id")[:LONGEST_HISTORY],
        "durations": durations if after(alert.state, Event.SHELVE) else {},
        "removable": after(alert.state, Event.REMOVE),
    }
