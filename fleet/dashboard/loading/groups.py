"""The fleet's parallel groups, and each substation's page."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_safe

from fleet.accounts.access import requires
from fleet.accounts.audit import audit
from fleet.assets.models import Substation, Transformer
from fleet.assets.regions import region_of
from fleet.assets.services import transformer_update
from fleet.dashboard.safety.edits import EditForm
from fleet.findings.condition import conditions_of
from fleet.loading.groups import groups_in, groups_now, minutes_needed
from fleet.loading.models import UNANSWERED

ROWS = 100


@require_safe
def group_list(request: HttpRequest) -> HttpResponse:
    groups = groups_in(region_of(request))
    if words := request.GET.get("q", "").strip().replace("\0", ""):
        groups = groups.filter(substation__name__icontains=words) | groups.filter(units__icontains=words)
    page = Paginator(groups.order_by("urgency", "id"), ROWS).get_page(request.GET.get("page"))
    rows = [(group, minutes_needed(group.substation)) for group in page]
    counts = groups.aggregate(
        thin=Count("id", filter=Q(is_thin=True)), unanswered=Count("id", filter=Q(is_thin=False, urgency=UNANSWERED))
    )
    return render(request, "thermal/groups.html", {"page": page, "rows": rows, "words": words, **counts})


@require_safe
def substation_page(request: HttpRequest, key: int) -> HttpResponse:
    substation = get_object_or_404(Substation, id=key)
    page = Paginator(substation.transformers.filter(retired=False), ROWS).get_page(request.GET.get("page"))
    conditions = conditions_of([unit.id for unit in page])
    context = {
        "substation": substation,
        "groups": groups_now(substation),
        "needed": minutes_needed(substation),
        "page": page,
        "units": [(unit, conditions[unit.id]) for unit in page],
    }
    return render(request, "thermal/substation.html", context)


class GroupsForm(EditForm):
    def __init__(self, substation: Substation, data: Any) -> None:
        super().__init__(data)
        self.substation, self.units = substation, list(substation.transformers.filter(retired=False))
        self._add("transfer_minutes", substation, "transfer_minutes", min_value=0, max_value=1440)
        self.fields["transfer_minutes"].help_text += f" If empty, {minutes_needed(None)}."
        for unit in self.units:
            self._add(f"unit_{unit.id}", unit, "parallel_group", label=f"Group of {unit.code}", help_text="")

    def _add(self, name: str, row: Substation | Transformer, field: str, **options: Any) -> None:
        self.fields[name] = row._meta.get_field(field).formfield(**options)  # type: ignore[union-attr,assignment]
        self.initial[name] = getattr(row, field)

    @transaction.atomic
    def save(self, actor: object) -> None:
        if (minutes := self.cleaned_data["transfer_minutes"]) != self.substation.transfer_minutes:
            Substation.objects.filter(id=self.substation.id).update(transfer_minutes=minutes)
            audit(actor, "set minutes needed", self.substation, minutes=[self.substation.transfer_minutes, minutes])
        for unit in sorted(self.units, key=lambda unit: unit.id):
            unit.parallel_group = self.cleaned_data[f"unit_{unit.id}"]
            transformer_update(transformer=unit, actor=actor)


@requires("edit")
def groups_edit(request: HttpRequest, key: int) -> HttpResponse:
    substation = get_object_or_404(Substation, id=key)
    form, back = GroupsForm(substation, request.POST or None), reverse("substation", args=[key])
    if form.is_valid():
        form.save(request.user)
        messages.success(request, f"Saved the parallel groups of {substation}.")
        return redirect(back)
    intro = "Give the same name, such as A, to units that share one load. Leave it empty for a unit that stands alone."
    context = {"form": form, "heading": f"Parallel groups of {substation}", "intro": intro, "back": back}
    return render(request, "parts/form_page.html", context)


urlpatterns = [
    path("groups/", group_list, name="groups"),
    path("substations/<int:key>/", substation_page, name="substation"),
    path("setup/substations/<int:key>/groups/", groups_edit, name="groups-edit"),
]
