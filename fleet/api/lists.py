"""Lists: paged as JSON, or whole as streamed CSV."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet
from django_filters import CharFilter
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework import renderers
from rest_framework.filters import BaseFilterBackend
from rest_framework.generics import ListAPIView
from rest_framework.request import Request

from fleet.api.streaming import stream
from fleet.assets.regions import in_region, region_of
from fleet.assets.selectors import transformer_or_404

CSV_TYPE = "text/csv; charset=utf-8"
ROWS_AT_ONCE = 1_000


class CsvRenderer(renderers.JSONRenderer):
    """Makes `?format=csv` selectable. Views stream the CSV themselves, so only errors come here, and stay JSON."""

    media_type = "text/csv"
    format = "csv"

    def render(self, data: Any, accepted_media_type: Any = None, renderer_context: Any = None) -> bytes:
        renderer_context["response"]["Content-Type"] = "application/json"
        return super().render(data)


class ByTransformer(CharFilter):
    """An unknown code is a 404, since an empty list would read as "nothing wrong"."""

    def filter(self, rows: QuerySet, code: str) -> QuerySet:
        return rows.filter(transformer=transformer_or_404(code)) if code else rows


class ByRegion(BaseFilterBackend):
    """A view whose rows reach their transformer indirectly names the way in `region_via`."""

    def filter_queryset(self, request: Any, queryset: Any, view: Any) -> Any:
        return in_region(queryset, region_of(request), getattr(view, "region_via", "transformer"))

    def get_schema_operation_parameters(self, view: Any) -> list[Any]:
        return [{"name": "region", "in": "query", "description": "A region's name.", "schema": {"type": "string"}}]


def csv_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and (value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))):
        return f"'{value}"
    return value


def csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([csv_cell(value) for value in row] for row in rows)
    return text.getvalue().encode()


def in_parts(rows: QuerySet) -> Iterator[list[Any]]:
    """Each part is a query of its own, so that no cursor stays open during a slow download."""
    last = 0
    while part := list(rows.filter(id__gt=last).order_by("id")[:ROWS_AT_ONCE]):
        last = part[-1].id
        yield part


class ExportedList(ListAPIView):
    """A list that `?format=csv` gives whole, with the serializer's fields as its columns."""

    renderer_classes = [renderers.JSONRenderer, CsvRenderer]
    filter_backends = [DjangoFilterBackend, ByRegion]

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Any:
        if request.accepted_renderer.format != "csv":
            return super().list(request, *args, **kwargs)
        rows = self.filter_queryset(self.get_queryset())
        rows.exists()  # a filter that the database refuses must fail before the reply begins
        return stream(self._csv(rows), CSV_TYPE, f"{rows.model._meta.verbose_name_plural}.csv")

    def _csv(self, rows: QuerySet) -> Iterator[bytes]:
        columns = [name for name, field in self.get_serializer().fields.items() if not field.write_only]  # type: ignore[attr-defined]
        yield csv_lines([columns])
        for part in in_parts(rows):
            yield csv_lines([row.get(name) for name in columns] for row in self.get_serializer(part, many=True).data)
