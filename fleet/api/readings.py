"""Readings, in."""

import io
from dataclasses import asdict
from typing import IO, Any

from django.urls import path
from django.utils import timezone
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import parsers, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from fleet.api.fields import Micros
from fleet.api.lists import ByTransformer, ExportedList
from fleet.formats.options import parse_mapping
from fleet.formats.records import FormatError
from fleet.formats.series.json_readings import read_json
from fleet.formats.tabular.dates import ORDERS
from fleet.intake.options import site_options
from fleet.intake.readings import Receipt, readings_accept
from fleet.intake.series import series_check
from fleet.telemetry.models import Conflict


class ReadingSerializer(serializers.Serializer):
    transformer = serializers.CharField()
    time = serializers.DateTimeField()
    values = serializers.DictField(child=serializers.FloatField(allow_null=True))


class RefusalSerializer(serializers.Serializer):
    row = serializers.IntegerField(help_text="The line of a file, or the position in a list, from 1.")
    field = serializers.CharField(allow_blank=True)
    cause = serializers.CharField()


class ReceiptSerializer(serializers.Serializer):
    stored = serializers.IntegerField(help_text="Values stored.")
    repeated = serializers.IntegerField(help_text="Values that were already stored.")
    conflicting = serializers.IntegerField(help_text="Values that differ from the stored one, and were kept aside.")
    refused = RefusalSerializer(many=True)
    refused_count = serializers.IntegerField()
    notes = serializers.ListField(child=serializers.CharField(), required=False, help_text="How a file was read.")


class FileQuery(serializers.Serializer):
    transformer = serializers.CharField(default="", help_text="For a file without a transformer column.")
    map = serializers.ListField(child=serializers.CharField(), default=list, help_text="COLUMN=CHANNEL")
    zone = serializers.CharField(default="", help_text="Of a file's times that carry none.")
    date_order = serializers.ChoiceField(list(ORDERS), default=None)


class JsonReadings(parsers.BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[bytes], media_type: Any = None, parser_context: Any = None) -> Any:
        return {"readings": read_json(stream.read(), timezone.get_default_timezone())}


class CsvFile(parsers.BaseParser):
    media_type = "text/csv"

    def parse(self, stream: IO[bytes], media_type: Any = None, parser_context: Any = None) -> Any:
        """A file is read more than once. The site's server has it in a file already."""
        return {"file": getattr(stream, "body_file", None) or io.BytesIO(stream.read())}


class Readings(APIView):
    parser_classes = [JsonReadings, CsvFile]
    write_right = "send"

    @extend_schema(
        parameters=[FileQuery],
        request={"application/json": ReadingSerializer(many=True), "text/csv": str},
        responses={200: ReceiptSerializer},
    )
    def post(self, request: Request) -> Response:
        """Store readings. The reply comes after the commit. It is 400 only if no value is valid."""
        sent: Any = request.data
        notes: dict[str, list[str]] = {}
        if "readings" in sent:
            receipt = readings_accept(sent["readings"])
        elif "file" in sent:
            receipt, notes = _accept_file(sent["file"], FileQuery(data=request.query_params))
        else:
            raise FormatError("The request has no body.")
        return Response(asdict(receipt) | notes, status=200 if receipt.accepted else 400)


def _accept_file(body: IO[bytes], query: FileQuery) -> tuple[Receipt, dict[str, list[str]]]:
    query.is_valid(raise_exception=True)
    options = site_options(mapping=parse_mapping(query.validated_data.pop("map")), **query.validated_data)
    with series_check(body, options) as series:
        return series.store(), {"notes": series.description.lines()}


class ConflictSerializer(serializers.ModelSerializer):
    transformer = serializers.CharField(source="transformer.code")
    channel = serializers.CharField(source="channel.name")
    time = Micros()

    class Meta:
        model = Conflict
        fields = ["id", "transformer", "channel", "time", "value", "received"]


class ConflictFilter(filters.FilterSet):
    transformer = ByTransformer()


class Conflicts(ExportedList):
    queryset = Conflict.objects.select_related("transformer", "channel")
    serializer_class = ConflictSerializer
    filterset_class = ConflictFilter

    def get(self, request: Request) -> Response:
        """Values that were kept aside because a different one was already stored for their channel and time."""
        return self.list(request)


urlpatterns = [
    path("readings/", Readings.as_view(), name="readings"),
    path("conflicts/", Conflicts.as_view(), name="conflicts"),
]
