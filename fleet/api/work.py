"""The sampling schedule and the track record."""

from datetime import date
from typing import Any

from django.urls import path
from django.utils import timezone
from django_filters import rest_framework as filters
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, pagination, renderers, serializers
from rest_framework.request import Request

from fleet.api.lists import CSV_TYPE, ROWS_AT_ONCE, ByRegion, CsvRenderer, csv_lines
from fleet.api.paging import Pages
from fleet.api.streaming import stream
from fleet.api.transformers import TransformerFilter
from fleet.assets.models import Transformer
from fleet.assets.selectors import transformer_or_404
from fleet.work.record import track_record
from fleet.work.sampling import due_by, visits


class Offsets(pagination.LimitOffsetPagination):
    """For a list that is sorted here, and not by the database."""

    default_limit, max_limit = Pages.page_size, Pages.max_page_size


class UnitFilter(TransformerFilter):
    transformer = filters.CharFilter(method="filter_code")

    def filter_code(self, units: Any, name: str, code: str) -> Any:
        return units.filter(id=transformer_or_404(code).id)


class SamplingQuery(serializers.Serializer):
    overdue = serializers.BooleanField(allow_null=True, default=None)
    until = serializers.DateField(default=date.max, help_text="Only those due by this day.")


class VisitSerializer(serializers.Serializer):
    transformer = serializers.CharField()
    substation = serializers.CharField(source="transformer.substation", allow_null=True)
    criticality = serializers.IntegerField(source="transformer.criticality")
    last_sampled = serializers.DateField(source="schedule.last", allow_null=True)
    due = serializers.DateField(source="schedule.due")
    days_overdue = serializers.IntegerField()
    reason = serializers.CharField()
    simulated = serializers.BooleanField(source="transformer.simulated")


class OfUnits(generics.ListAPIView):
    queryset = Transformer.objects.all()
    filter_backends = [filters.DjangoFilterBackend, ByRegion]
    filterset_class = UnitFilter
    pagination_class = Offsets


class Sampling(OfUnits):
    serializer_class = VisitSerializer
    renderer_classes = [renderers.JSONRenderer, CsvRenderer]

    @extend_schema(parameters=[OpenApiParameter("overdue", bool), OpenApiParameter("until", date)])
    def get(self, request: Request) -> Any:
        """Each oil unit's next sample, the earliest first."""
        query = SamplingQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        overdue, today = query.validated_data["overdue"], timezone.localdate()
        due = due_by(self.filter_queryset(self.get_queryset()), query.validated_data["until"])
        due = [entry for entry in due if overdue in (None, entry[1].due < today)]
        if request.accepted_renderer.format == "csv":
            return stream(self._csv(due), CSV_TYPE, "sampling.csv")
        return self.get_paginated_response(VisitSerializer(visits(self.paginate_queryset(due) or []), many=True).data)

    def _csv(self, due: list[Any]) -> Any:
        yield csv_lines([VisitSerializer().fields])
        for start in range(0, len(due), ROWS_AT_ONCE):
            rows = VisitSerializer(visits(due[start : start + ROWS_AT_ONCE]), many=True).data
            yield csv_lines(row.values() for row in rows)


class MethodRecordSerializer(serializers.Serializer):
    method = serializers.CharField()
    name = serializers.CharField()
    alerts = serializers.IntegerField()
    confirmed = serializers.IntegerField()
    other_fault = serializers.IntegerField()
    benign = serializers.IntegerField()
    false = serializers.IntegerField()
    median_days_ahead = serializers.FloatField(allow_null=True, help_text="Of confirmed alerts, to the inspection.")
    simulated = serializers.BooleanField()


class TrackRecord(OfUnits):
    serializer_class = MethodRecordSerializer

    def get(self, request: Request) -> Any:
        """How each method's alerts turned out, by closed cases."""
        rows = self.paginate_queryset(track_record(self.filter_queryset(self.get_queryset())))
        return self.get_paginated_response(MethodRecordSerializer(rows, many=True).data)


urlpatterns = [
    path("sampling/", Sampling.as_view(), name="sampling"),
    path("track-record/", TrackRecord.as_view(), name="track-record"),
]
