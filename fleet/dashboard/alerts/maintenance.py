"""Planning and ending maintenance windows."""

from datetime import timedelta

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from fleet.accounts.access import requires
from fleet.alerts.lifecycle.responses import maintenance_end, maintenance_plan
from fleet.alerts.models import Maintenance
from fleet.assets.models import Substation, Transformer
from fleet.assets.regions import in_region, region_of

USUAL, LONGEST = timedelta(hours=8), timedelta(days=90)  # a mistyped year must not quieten a unit for good


class WindowForm(forms.ModelForm):
    transformer = forms.CharField(required=False, help_text="Its code.")
    substation = forms.ModelChoiceField(
        Substation.objects.all(), required=False, empty_label="None", label="Or a whole substation"
    )

    class Meta:
        model = Maintenance
        fields = ["transformer", "substation", "reason", "starts", "ends"]
        widgets = {
            name: forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M") for name in ("starts", "ends")
        }

    def clean_transformer(self) -> Transformer | None:
        code = self.cleaned_data["transformer"]
        transformer = Transformer.objects.filter(code__iexact=code).first()
        if code and not transformer:
            raise forms.ValidationError("No transformer has this code.")
        return transformer

    def clean_ends(self) -> object:
        starts, ends = self.cleaned_data.get("starts"), self.cleaned_data["ends"]
        if ends <= timezone.now():
            raise forms.ValidationError("This time has passed.")
        if starts and ends - starts > LONGEST:
            raise forms.ValidationError(f"A window can last up to {LONGEST.days} days.")
        return ends


def windows(request: HttpRequest) -> HttpResponse:
    now = timezone.now()
    coming_first = Case(When(ends__gt=now, then="starts")).asc(nulls_last=True)
    found = Maintenance.objects.select_related("transformer", "substation").order_by(coming_first, "-ends")
    found = in_region(found, region_of(request))
    context = {"tab": "maintenance", "page": Paginator(found, 50).get_page(request.GET.get("page")), "now": now}
    return render(
        request, "alerts/windows.html" if "HX-Request" in request.headers else "alerts/maintenance.html", context
    )


@requires("respond")
def plan(request: HttpRequest) -> HttpResponse:
    now = timezone.now()
    initial = {"transformer": request.GET.get("transformer", ""), "starts": now, "ends": now + USUAL}
    form = WindowForm(request.POST or None, initial=initial)
    if form.is_valid():
        maintenance_plan(window=form.instance, actor=request.user)
        messages.success(request, f"Maintenance is planned for {form.instance}.")
        return redirect("maintenance")
    context = {
        "form": form,
        "heading": "Plan maintenance",
        "intro": "Warnings that arise meanwhile are suppressed until it ends. Critical alerts always come through.",
        "submit": "Plan maintenance",
        "back": reverse("maintenance"),
    }
    return render(request, "parts/form_page.html", context)


@require_POST
@requires("respond")
def end(request: HttpRequest, key: int) -> HttpResponse:
    maintenance_end(window=get_object_or_404(Maintenance, id=key), actor=request.user)
    return redirect("maintenance")
