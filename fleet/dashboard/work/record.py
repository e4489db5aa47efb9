"""The track record, and learning the fault ranking's links from inspections."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from fleet.accounts.access import requires
from fleet.assets.models import Transformer
from fleet.assets.regions import in_region, region_of
from fleet.reports.learning import links_proposed
from fleet.reports.models import LearnedLinks
from fleet.reports.services import links_apply
from fleet.work.record import track_record


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    context = {"tab": "track-record", "rows": track_record(in_region(Transformer.objects.all(), region_of(request)))}
    return render(request, "work/record.html", context | {"learned": LearnedLinks.objects.order_by("id").last()})


@requires("edit")
def links(request: HttpRequest) -> HttpResponse:
    reset = "reset" in request.POST
    proposal = links_proposed(reset=reset)
    if reset or request.POST.get("cases") == str(proposal.cases):
        links_apply(links=proposal.links, cases=proposal.cases, actor=request.user)
        messages.success(request, f"The {'default' if reset else 'new'} links are in use. The fleet is being ranked.")
        return redirect("track-record")
    if request.POST:
        messages.warning(request, "The inspections changed meanwhile, so nothing was applied. Look at these first.")
    learned = LearnedLinks.objects.order_by("id").last()
    return render(request, "work/links.html", {"tab": "track-record", "proposal": proposal, "learned": learned})
