"""The weekly review's page, on which a person can ask for it by email."""

from typing import cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from fleet.accounts.models import User
from fleet.assets.regions import region_of
from fleet.work.models import ReviewReader
from fleet.work.review import weekly_review


def page(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    region, own = region_of(request), ReviewReader.objects.filter(user=user)
    if "start" in request.POST:
        ReviewReader.objects.update_or_create(user=user, defaults={"region": region})
        messages.success(request, f"The review of {region or 'the fleet'} will be emailed to you on Mondays.")
    elif "stop" in request.POST:
        own.delete()
        messages.success(request, "The weekly review will no longer be emailed to you.")
    if request.POST:
        return redirect(request.get_full_path())
    context = {"tab": "review", "sections": weekly_review(region), "region": region, "reader": own.first()}
    return render(request, "work/review.html", context)
