"""Test reports, and the events that bear on them."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.urls import path
from django_filters import rest_framework as filters
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import generics, parsers, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from diagnostics.reports.codes import REPAIRABLE
from diagnostics.reports.quantities import FIELDS
from fleet.api.fields import TransformerCode
from fleet.api.lists import ByTransformer, ExportedList, csv_lines, in_parts
from fleet.api.readings import RefusalSerializer
from fleet.api.strict import StrictSerializer
from fleet.formats.options import parse_mapping
from fleet.formats.reports.read import from_json, read_reports
from fleet.formats.tabular.dates import ORDERS
from fleet.intake.options import site_options
from fleet.intake.reports import reports_accept
from fleet.reports.models import TIME_HELP, Event, Report
from fleet.reports.services import event_record

VALUES = {
    "type": "object",
    "description": "Numbers, or text such as `<0.5` and `ND`. A quantity that is absent was not measured.",
    "properties": {
        name: {"oneOf": [{"type": "number"}, {"type": "string"}], "description": f"{spec.label} {spec.unit}".strip()}
        for name, spec in FIELDS.items()
    },
}
SENT = {
    "type": "object",
    "description": "Quantities may also stand beside `transformer` and `date`.",
    "required": ["transformer", "date"],
    "properties": {
        "transformer": {"type": "string"},
        "date": {"type": "string", "format": "date"},
        "time": {"type": "string", "description": TIME_HELP, "example": "14:30"},
        "compartment": {"type": "string", "enum": Report.Compartment.values},
        "laboratory": {"type": "string"},
        "comment": {"type": "string"},
        "values": VALUES,
        "units": {"type": "object", "additionalProperties": {"type": "string"}},
    },
}


class ReportSerializer(serializers.ModelSerializer):
    transformer = serializers.CharField(source="transformer.code")
    review = serializers.CharField(allow_blank=True, help_text="`confirmed`, `rejected` or empty.")
    values = serializers.SerializerMethodField()
    units = serializers.SerializerMethodField()

    class Meta:
        model = Report
        fields = [
            "id",
            "transformer",
            "date",
            "time",
            "compartment",
            "laboratory",
            "comment",
            "review",
            "values",
            "units",
        ]

    @extend_schema_field(VALUES)
    def get_values(self, report: Report) -> dict[str, float | str]:
        return report.values | {name: text for name, text in report.written().items() if name in report.qualifiers}

    def get_units(self, report: Report) -> dict[str, str]:
        return {name: FIELDS[name].unit for name in report.values}


class ReportReceiptSerializer(serializers.Serializer):
    stored = serializers.IntegerField()
    repeated = serializers.IntegerField(help_text="Reports that were already stored.")
    ids = serializers.ListField(child=serializers.IntegerField(), help_text="Of the reports accepted, in order.")
    refused = RefusalSerializer(many=True)
    refused_count = serializers.IntegerField()
    notes = serializers.ListField(child=serializers.CharField(), help_text="What became of each column of a file.")


class FileQuerySerializer(serializers.Serializer):
    transformer = serializers.CharField(default="", help_text="For the rows of a file that name none.")
    map = serializers.ListField(child=serializers.CharField(), default=list, help_text="COLUMN=FIELD (UNIT)")
    date_order = serializers.ChoiceField(list(ORDERS), required=False)


class ByUnitAndDate(filters.FilterSet):
    transformer = ByTransformer()
    start = filters.DateFilter("date", "gte")
    end = filters.DateFilter("date", "lte")


class ReportFileParser(parsers.BaseParser):
    media_type = "text/csv"

    def parse(self, stream: Any, media_type: Any = None, parser_context: Any = None) -> Any:
        return stream.body


class Reports(ExportedList):
    queryset = Report.objects.select_related("transformer")
    serializer_class = ReportSerializer
    filterset_class = ByUnitAndDate
    parser_classes = [parsers.JSONParser, ReportFileParser]
    write_right = "send"

    @extend_schema(
        request={
            "application/json": {"oneOf": [SENT, {"type": "array", "items": SENT}]},
            "text/csv": OpenApiTypes.BINARY,
        },
        parameters=[FileQuerySerializer],
        responses={201: ReportReceiptSerializer},
    )
    def post(self, request: Request) -> Response:
        """Store one report, a list, or a file. The reply is 400 only if no report is valid."""
        sent: Any = request.data
        if isinstance(sent, bytes):
            query = FileQuerySerializer(data=request.query_params)
            query.is_valid(raise_exception=True)
            mapping = parse_mapping(query.validated_data.pop("map"))
            entries, description = read_reports(sent, site_options(mapping=mapping, **query.validated_data))
            notes = description.lines()
        else:
            entries, notes = from_json(sent), []
        receipt = reports_accept(entries, actor=request.user)
        return Response(ReportReceiptSerializer(vars(receipt) | {"notes": notes}).data, 201 if receipt.ids else 400)

    def _csv(self, rows: QuerySet) -> Iterator[bytes]:
        """A reports file, with a column for every quantity. A time of day follows its date."""
        details = [name for name in ReportSerializer.Meta.fields if name not in ("time", "values", "units")]
        yield csv_lines(
            [[*details, *(f"{name} ({spec.unit})" if spec.unit else name for name, spec in FIELDS.items())]]
        )
        for part in in_parts(rows):
            reports = ReportSerializer(part, many=True).data
            for report in reports:
                report["date"] = f"{report['date']} {report['time'] or ''}".strip()
            yield csv_lines([*map(report.get, details), *map(report["values"].get, FIELDS)] for report in reports)


class OneReport(generics.RetrieveAPIView):
    queryset = Report.objects.select_related("transformer")
    serializer_class = ReportSerializer


class EventSerializer(StrictSerializer):
    transformer = TransformerCode()
    faults = serializers.ListField(child=serializers.ChoiceField(list(REPAIRABLE)), default=list, max_length=100)

    class Meta:
        model = Event
        fields = ["id", "transformer", "date", "time", "kind", "faults", "same_oil", "note", "entered", "entered_by"]
        read_only_fields = ["entered", "entered_by"]


class Events(ExportedList):
    queryset = Event.objects.select_related("transformer")
    serializer_class = EventSerializer
    filterset_class = ByUnitAndDate
    write_right = "edit"

    @extend_schema(responses={201: EventSerializer})
    def post(self, request: Request) -> Response:
        """Record a degassing, a repair, an inspection or a lightning strike."""
        sent = EventSerializer(data=request.data)
        sent.is_valid(raise_exception=True)
        return Response(EventSerializer(event_record(**sent.validated_data, actor=request.user)).data, 201)


urlpatterns = [
    path("reports/", Reports.as_view(), name="reports"),
    path("reports/<int:pk>/", OneReport.as_view(), name="report"),
    path("events/", Events.as_view(), name="events"),
]
