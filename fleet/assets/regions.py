"""Regions. A substation names its region, and whatever belongs to the substation or its units is in that region."""

from typing import TypeVar

from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest

from fleet.assets.models import Substation, Transformer
from fleet.assets.selectors import same_text

Rows = TypeVar("Rows", bound=QuerySet)
NO_SUBSTATION = "A region is made of substations, so name this unit's substation too."


def region_names() -> QuerySet:
    return Substation.objects.exclude(region="").order_by("region").values_list("region", flat=True).distinct()


def region_of(request: HttpRequest) -> str:
    """What `?region=` names, or "". An unknown one is a 404, since an empty list would read as "nothing wrong"."""
    if not (name := request.GET.get("region", "").strip()):
        return ""
    if region := region_names().filter(same_text("region", name)).first():
        return region
    raise Http404(f"No substation is in a region named {name!r}.")


def in_no_region() -> QuerySet[Transformer]:
    """The units in service that every region's lists leave out."""
    return Transformer.objects.filter(Q(substation=None) | Q(substation__region=""), retired=False)


def in_region(rows: Rows, region: str, via: str = "transformer") -> Rows:
    """Narrows substations, transformers, or rows that reach a transformer by `via`. With no region it keeps them all.

    A row may reach several, or have a substation instead. With neither it concerns the whole fleet, and is kept.
    """
    if not region:
        return rows
    if rows.model is Substation:
        return rows.filter(region=region)
    if rows.model is Transformer:
        return rows.filter(substation__region=region)
    here = Q(**{f"{via}__substation__region": region})
    if hasattr(rows.model, "substation"):
        here |= Q(**{via: None}) & (Q(substation=None) | Q(substation__region=region))
    elif "__" in via:  # a join would repeat a row for each of its transformers
        here = Q(pk__in=rows.model._base_manager.filter(here | Q(**{via: None})).values("pk"))
    return rows.filter(here)
