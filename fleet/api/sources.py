"""Sources and their points. A password or a key goes in, and never comes out."""

from typing import Any

from django.db import transaction
from django.db.models import Prefetch
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from fleet.api.fields import Micros
from fleet.api.lists import ExportedList
from fleet.api.strict import StrictSerializer
from fleet.sources import services
from fleet.sources.models import Link, Point, Source
from fleet.sources.monitors import MONITORS
from fleet.sources.probing import source_test
from fleet.sources.validation import BadPoints, points_from, secrets_check

_SETTINGS = list(dict.fromkeys(name for names in Source.SETTINGS.values() for name in names))
_POINT_SETTINGS = list(dict.fromkeys(name for kind in Point.PLACES for name in Point.settings(kind)))


class PointSerializer(serializers.ModelSerializer):
    transformer = serializers.CharField()

    class Meta:
        model = Point
        fields = _POINT_SETTINGS


@extend_schema_field(PointSerializer(many=True))
class Points(serializers.ListField):
    """Checked all together, against their source, when they are saved."""

    child = serializers.DictField()

    def get_attribute(self, source: Source) -> Any:
        return source

    def to_representation(self, source: Any) -> list[dict[str, Any]]:
        return [
            {name: getattr(point, name) for name in Point.settings(source.kind)}
            | {"transformer": point.transformer.code}
            for point in source.points.all()
        ]


class PointsSerializer(serializers.Serializer):
    points = Points()


class SourceRefusalSerializer(serializers.Serializer):
    what = serializers.CharField()
    cause = serializers.CharField()
    count = serializers.IntegerField()
    time = Micros()


class LinkSerializer(serializers.ModelSerializer):
    state = serializers.CharField(source="shown_state", help_text="connecting, up, down, off or unattended.")
    refusals = SourceRefusalSerializer(many=True)

    class Meta:
        model = Link
        fields = ["state", "cause", "since", "last_value", "stored", "refused", "refusals"]


class MonitorSerializer(serializers.Serializer):
    model = serializers.ChoiceField(list(MONITORS))
    transformer = serializers.CharField()


class SourceSerializer(StrictSerializer):
    kind = serializers.CharField(help_text="modbus, mqtt or opcua. The inbox and senders of lines list themselves.")
    points = Points(required=False, help_text="When given, they replace all of the source's points.")
    monitor = MonitorSerializer(write_only=True, required=False, help_text="Adds a known Modbus monitor's points.")
    link = LinkSerializer(read_only=True)

    class Meta:
        model = Source
        fields = ["id", "kind", *_SETTINGS, "simulated", "points", "monitor", "link"]
        extra_kwargs = {name: {"write_only": True, "trim_whitespace": False} for name in Source.SECRETS}

    def validate(self, values: dict[str, Any]) -> dict[str, Any]:
        kind = self.instance.kind if self.instance else values["kind"]
        if kind not in Source.SETTINGS or values.get("kind", kind) != kind:
            raise serializers.ValidationError({"kind": "Use one of: modbus, mqtt, opcua. It cannot be changed."})
        # An MQTT source has no interval, but a script that gives one to every source need not know.
        taken = {*Source.SETTINGS[kind], "kind", "points", "interval", *["monitor"] * (kind == Source.Kind.MODBUS)}
        blank = Source()
        if wrong := [name for name in values if name not in taken and values[name] != getattr(blank, name, None)]:
            raise serializers.ValidationError(dict.fromkeys(wrong, f"A source of the kind {kind} has no such setting."))
        return values

    @transaction.atomic
    def save(self, **kwargs: Any) -> Source:
        values, actor = dict(self.validated_data), self.context["request"].user
        rows, monitor = values.pop("points", None), values.pop("monitor", None)
        if monitor and monitor.keys() != {"model", "transformer"}:
            raise serializers.ValidationError({"monitor": "Give its model and its transformer."})
        source = self.instance or Source(
            unit_id=MONITORS[monitor["model"]].unit_id if monitor else 1,
            encrypted=values["kind"] == Source.Kind.OPCUA and bool(values.get("password") or values.get("certificate")),
        )
        for name, value in values.items():
            setattr(source, name, value)
        secrets_check(source, values)
        services.source_save(source=source, actor=actor)
        if rows is not None:
            _replace_points(source, rows, actor)
        if monitor:
            try:
                points = services.monitor_points(source=source, monitor=monitor["model"], code=monitor["transformer"])
            except BadPoints as bad:
                raise serializers.ValidationError({"monitor": bad.errors[0]}) from None
            services.monitor_save(source=source, points=points, actor=actor)
        self.instance = _SOURCES.get(id=source.id)
        return self.instance


def _replace_points(source: Source, rows: list[dict[str, Any]], actor: object) -> None:
    try:
        points = points_from(source, rows)
    except BadPoints as bad:
        raise serializers.ValidationError({"points": {str(at): found for at, found in bad.errors.items()}}) from None
    services.points_save(source=source, points=points, actor=actor, replacing=source.points.all())


_SOURCES = Source.objects.select_related("link").prefetch_related(
    Prefetch("points", Point.objects.prefetch_related("transformer"))
)


class Sources(generics.ListCreateAPIView):
    queryset = _SOURCES
    serializer_class = SourceSerializer
    filter_backends = ExportedList.filter_backends
    filterset_fields = ["kind", "enabled"]
    region_via = "points__transformer"


class OneSource(generics.RetrieveUpdateDestroyAPIView):
    queryset = _SOURCES
    serializer_class = SourceSerializer
    http_method_names = ["get", "patch", "delete", "head", "options"]

    def perform_destroy(self, source: Source) -> None:
        services.source_delete(source=source, actor=self.request.user)


class SourcePoints(APIView):
    write_right = "edit"

    @extend_schema(request=PointsSerializer, responses=PointsSerializer)
    def put(self, request: Request, pk: int) -> Response:
        """Replace all of a source's points. If any is not valid, nothing changes."""
        source = get_object_or_404(Source, id=pk, kind__in=Source.SETTINGS)
        sent = PointsSerializer(data=request.data)
        sent.is_valid(raise_exception=True)
        _replace_points(source, sent.validated_data["points"], request.user)
        return Response(PointsSerializer(_SOURCES.get(id=pk)).data)


class TrialSerializer(serializers.Serializer):
    connected = serializers.BooleanField()
    message = serializers.CharField()
    values = serializers.ListField(child=serializers.DictField(), help_text="Each with point, value and cause.")
    unmapped = serializers.ListField(child=serializers.DictField(), help_text="Each with topic, field and value.")
    certificate = serializers.CharField(allow_blank=True, help_text="An OPC UA server's, if it is not trusted.")


class SourceTest(APIView):
    write_right = "edit"

    @extend_schema(request=None, responses=TrialSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Connect once and read the points. Nothing is stored."""
        source = get_object_or_404(_SOURCES, id=pk, kind__in=Source.SETTINGS)
        return Response(TrialSerializer(source_test(source, list(source.points.all()))).data)


urlpatterns = [
    path("sources/", Sources.as_view(), name="sources"),
    path("sources/<int:pk>/", OneSource.as_view(), name="source"),
    path("sources/<int:pk>/points/", SourcePoints.as_view(), name="source-points"),
    path("sources/<int:pk>/test/", SourceTest.as_view(), name="source-test"),
]
