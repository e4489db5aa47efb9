"""Where alerts go besides email: chat rooms, phones and webhooks."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import OuterRef, Q, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from fleet.accounts.access import requires
from fleet.alerts.delivery.chat import destination_remove, destination_save, service_name
from fleet.alerts.delivery.recipients import mail_test
from fleet.alerts.models import Delivery, Destination
from fleet.assets.regions import region_names
from fleet.dashboard.safety.edits import ModelEditForm


class DestinationForm(ModelEditForm):
    new_address = forms.CharField(
        label="Address",
        max_length=2000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Paste the webhook address that Slack, Teams or Discord gives you. Or write an Apprise address, as "
        "in jsons://host/path for your own webhook, or twilio://SID:TOKEN@FROM/TO for a text message.",
    )
    field_order = ["name", "new_address"]

    class Meta:
        model = Destination
        fields = ["name", "level", "region"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        regions = {"": "The whole fleet"} | {name: name for name in (*region_names(), self.instance.region) if name}
        self.fields["region"] = forms.ChoiceField(label="For", choices=regions, required=False)
        if self.instance.pk:
            self.fields["new_address"].required = False
            self.fields["new_address"].help_text = "It is never shown. Leave this empty to keep it."

    def clean_new_address(self) -> str:
        if address := self.cleaned_data["new_address"]:
            service_name(address)
        return address


@requires("administer")
def destinations(request: HttpRequest) -> HttpResponse:
    tried = Delivery.objects.filter(Q(attempts__gt=0) | Q(due__isnull=False), destination=OuterRef("id"))
    listed = Destination.objects.defer("address").annotate(last=Subquery(tried.order_by("-id").values("id")[:1]))
    last = Delivery.objects.in_bulk([destination.last for destination in listed])
    regions = {"", *map(str.lower, region_names())}
    rows = [(one, last.get(one.last), one.region.lower() in regions) for one in listed.order_by("name")]
    return render(request, "setup/destinations.html", {"rows": rows})


@sensitive_post_parameters("new_address")
@requires("administer")
def destination(request: HttpRequest, key: int | None = None) -> HttpResponse:
    form = DestinationForm(request.POST or None, instance=get_object_or_404(Destination, id=key) if key else None)
    if form.is_valid():
        destination_save(destination=form.instance, new_address=form.cleaned_data["new_address"], actor=request.user)
        messages.success(request, f"Saved {form.instance}. Send it a test.")
        return redirect("destinations")
    heading = "Change a destination" if key else "Add a destination"
    return render(request, "parts/form_page.html", {"form": form, "heading": heading, "back": reverse("destinations")})


@requires("administer")
@require_POST
def test(request: HttpRequest, key: int) -> HttpResponse:
    tested = get_object_or_404(Destination, id=key)
    mail_test(to=tested)
    messages.success(request, f"A test is on its way to {tested}.")
    return redirect("destinations")


@requires("administer")
@require_POST
def remove(request: HttpRequest, key: int) -> HttpResponse:
    removed = get_object_or_404(Destination, id=key)
    destination_remove(destination=removed, actor=request.user)
    messages.success(request, f"Removed {removed}.")
    return redirect("destinations")


urlpatterns = [
    path("setup/destinations/", destinations, name="destinations"),
    path("setup/destinations/new/", destination, name="destination-add"),
    path("setup/destinations/<int:key>/", destination, name="destination-edit"),
    path("setup/destinations/<int:key>/test/", test, name="destination-test"),
    path("setup/destinations/<int:key>/remove/", remove, name="destination-remove"),
]
