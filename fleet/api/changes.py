"""The change feed, by which an asset system keeps its own copy up to date."""

from collections.abc import Sequence
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from fleet.api.alerts import Alerts
from fleet.api.cases import Cases
from fleet.api.findings import Findings
from fleet.api.health import HealthScores
from fleet.api.rankings import Rankings
from fleet.api.recordings import Recordings
from fleet.api.reports import Reports
from fleet.api.transformers import Transformers
from fleet.assets.regions import in_region, region_of
from fleet.changes.feed import changes_after
from fleet.changes.models import Change

Key = tuple[str, int]  # an entity, and an id

# The list that each entity appears in, and the field that a change's id refers to.
LISTS: dict[str, tuple[Any, str]] = {
    "transformer": (Transformers, "id"),
    "finding": (Findings, "id"),
    "alert": (Alerts, "id"),
    "report": (Reports, "id"),
    "recording": (Recordings, "id"),
    "ranking": (Rankings, "transformer_id"),
    "health": (HealthScores, "transformer_id"),
    "case": (Cases, "id"),
}


class ChangeQuery(serializers.Serializer):
    cursor = serializers.RegexField(r"^[0-9]{1,19}-[0-9]{1,19}$", default="0-0", help_text="From the last reply.")
    limit = serializers.IntegerField(min_value=1, max_value=2_000, default=500)
    region = serializers.CharField(required=False, allow_blank=True, help_text="Leaves out what is now in another.")


class ChangeSerializer(serializers.Serializer):
    entity = serializers.ChoiceField(list(LISTS))
    id = serializers.IntegerField(help_text="For a ranking or a health score, its transformer's.")
    time = serializers.DateTimeField()
    object = serializers.DictField(allow_null=True, help_text="As its list gives it now; null if it was deleted.")


class Changes(APIView):
    @extend_schema(
        parameters=[ChangeQuery],
        responses=inline_serializer(
            "ChangePage",
            {
                "results": ChangeSerializer(many=True),
                "next": serializers.CharField(allow_null=True),
                "cursor": serializers.CharField(help_text="Save it, and send it next time."),
            },
        ),
    )
    def get(self, request: Request) -> Response:
        """Every change after the cursor, in order. None is missed, however the writers overlap."""
        query = ChangeQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        cursor, limit = query.validated_data["cursor"], query.validated_data["limit"]
        transaction, change_id = map(int, cursor.split("-"))
        changes = changes_after(transaction, change_id, limit)
        if changes:
            cursor = f"{changes[-1].transaction}-{changes[-1].id}"
        current, elsewhere = _current(changes, request)
        results = [
            {"entity": c.entity, "id": c.entity_id, "time": c.time, "object": current.get((c.entity, c.entity_id))}
            for c in changes
            if (c.entity, c.entity_id) not in elsewhere
        ]
        following = (
            replace_query_param(request.build_absolute_uri(), "cursor", cursor) if len(changes) == limit else None
        )
        return Response({"results": results, "next": following, "cursor": cursor})


def _current(changes: Sequence[Change], request: Request) -> tuple[dict[Key, Any], set[Key]]:
    """The objects as they are now, and which of them lie outside the region that was asked for."""
    region, current, elsewhere = region_of(request), dict[Key, Any](), set[Key]()
    for entity, (view, key) in LISTS.items():
        stored = view.queryset.filter(**{f"{key}__in": {c.entity_id for c in changes if c.entity == entity}})
        rows = list(in_region(stored, region))
        if region:
            others = stored.exclude(pk__in=[row.pk for row in rows])
            elsewhere |= {(entity, value) for value in others.values_list(key, flat=True)}
        shown = view.serializer_class(rows, many=True, context={"request": request}).data
        current |= {(entity, getattr(row, key)): data for row, data in zip(rows, shown, strict=True)}
    return current, elsewhere


urlpatterns = [path("changes/", Changes.as_view(), name="changes")]
