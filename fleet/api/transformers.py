"""The asset register."""

from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.urls import path
from django_filters import rest_framework as filters
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema, inline_serializer
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from fleet.alerts.lifecycle.responses import Refused
from fleet.api.lists import ExportedList
from fleet.api.readings import RefusalSerializer
from fleet.api.strict import StrictSerializer
from fleet.assets.models import Sensor, Transformer, valid_code
from fleet.assets.plausibility import nameplate_faults
from fleet.assets.regions import NO_SUBSTATION
from fleet.assets.selectors import transformer_ids, transformer_or_404
from fleet.assets.services import region_set, sensor_save, substation_named, transformer_update, transformers_create

MOST_AT_ONCE = 20_000
CODE_IN_USE = "This code is in use."


class TransformerSerializer(StrictSerializer):
    code = serializers.CharField(max_length=64, validators=[valid_code])
    substation = serializers.CharField(
        max_length=100, required=False, allow_null=True, allow_blank=True, help_text="By name; added if it is new."
    )
    region = serializers.CharField(
        max_length=100,
        required=False,
        allow_null=True,
        allow_blank=True,
        help_text="Its substation's. Setting it moves the whole substation.",
    )
    external_ids = serializers.DictField(child=serializers.CharField(max_length=200), required=False)
    health_score = serializers.FloatField(source="health.score", read_only=True, allow_null=True)
    health_band = serializers.IntegerField(source="health.band", read_only=True, allow_null=True)

    class Meta:
        model = Transformer
        fields = [*(field.name for field in Transformer._meta.fields), "region", "health_score", "health_band"]

    def to_representation(self, instance: Transformer) -> dict[str, Any]:
        region = instance.substation.region if instance.substation else ""
        return super().to_representation(instance) | {"region": region or None}

    def validate(self, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("region") and not values.get("substation", getattr(self.instance, "substation", None)):
            raise serializers.ValidationError({"region": [NO_SUBSTATION]})
        if faults := nameplate_faults(values, self.instance):
            raise serializers.ValidationError(faults)
        return super().validate(values)

    def validate_external_ids(self, ids: dict[str, str]) -> dict[str, str]:
        if not all(system.isprintable() for system in ids):
            raise serializers.ValidationError("A system's name must be printable text.")
        return ids


def _assign(transformer: Transformer, values: dict[str, Any], actor: object) -> Transformer:
    """An empty region changes nothing, so that adding a unit cannot take its substation out of a region."""
    region = values.pop("region", None)
    for name, value in values.items():
        setattr(transformer, name, (substation_named(value) if value else None) if name == "substation" else value)
    if region and transformer.substation:
        region_set(substation=transformer.substation, region=region, actor=actor)
    return transformer


class TransformerFilter(filters.FilterSet):
    substation = filters.CharFilter("substation__name", "iexact")

    class Meta:
        model = Transformer
        fields = ["kind", "substation", "retired", "simulated"]


class Transformers(ExportedList):
    queryset = Transformer.objects.select_related("substation", "health")
    serializer_class = TransformerSerializer
    filterset_class = TransformerFilter
    write_right = "edit"

    @extend_schema(
        responses={
            201: PolymorphicProxySerializer(
                "Added",
                [
                    TransformerSerializer,
                    inline_serializer(
                        "AddedTransformers",
                        {"results": TransformerSerializer(many=True), "refused": RefusalSerializer(many=True)},
                    ),
                ],
                resource_type_field_name=None,
            )
        }
    )
    def post(self, request: Request) -> Response:
        """Add one transformer, or a list. Of a list, the valid ones are added and the rest are listed as refused."""
        many = isinstance(request.data, list)
        rows: list[Any] = list(request.data) if many else [request.data]
        if len(rows) > MOST_AT_ONCE:
            raise serializers.ValidationError({"detail": f"Send at most {MOST_AT_ONCE:,} transformers at once."})
        valid, errors = self._validate(rows)
        if errors and not many:
            raise serializers.ValidationError(errors[1])
        try:
            with transaction.atomic():
                added = [_assign(Transformer(), values, request.user) for values in valid]
                transformers_create(transformers=added, actor=request.user)
        except IntegrityError:
            raise Refused("Another request added one of these codes meanwhile. Send this again.") from None
        results = TransformerSerializer(
            self.get_queryset().filter(id__in=[t.id for t in added]).order_by("id"), many=True
        ).data
        refused = [
            {
                "row": row,
                "field": field,
                "cause": " ".join(map(str, causes)) if isinstance(causes, list) else str(causes),
            }
            for row, fields in sorted(errors.items())
            for field, causes in fields.items()
        ]
        return Response({"results": results, "refused": refused} if many else results[0], status=201 if added else 400)

    def _validate(self, rows: list[Any]) -> tuple[list[dict[str, Any]], dict[int, dict[str, Any]]]:
        serializer, checked = TransformerSerializer(), {}
        errors: dict[int, dict[str, Any]] = {}
        for row, sent in enumerate(rows, 1):
            try:
                checked[row] = serializer.run_validation(sent)
            except serializers.ValidationError as error:
                errors[row] = serializers.as_serializer_error(error)
        taken = {code.lower() for code in transformer_ids(values["code"] for values in checked.values())}
        for row, values in checked.items():
            if values["code"].lower() in taken:
                errors[row] = {"code": [CODE_IN_USE]}
            taken.add(values["code"].lower())
        return [values for row, values in checked.items() if row not in errors], errors


class OneTransformer(generics.RetrieveUpdateAPIView):
    serializer_class = TransformerSerializer
    http_method_names = ["get", "patch", "head", "options"]
    write_right = "edit"

    def get_object(self) -> Transformer:
        return transformer_or_404(self.kwargs["code"])

    def perform_update(self, serializer: Any) -> None:
        with transaction.atomic():
            # Another request may have changed other fields since it was read.
            serializer.instance.refresh_from_db(from_queryset=Transformer.objects.select_for_update(no_key=True))
            transformer = _assign(serializer.instance, serializer.validated_data, self.request.user)
            if transformer_ids([transformer.code]).get(transformer.code, transformer.id) != transformer.id:
                raise serializers.ValidationError({"code": [CODE_IN_USE]})
            transformer_update(transformer=transformer, actor=self.request.user)


class SensorSerializer(StrictSerializer):
    class Meta:
        model = Sensor
        fields = ["channel", "label", "unit", "tag"]

    def to_representation(self, instance: Sensor) -> dict[str, Any]:
        return super().to_representation(instance) | {"unit": instance.shown_unit}


class Sensors(generics.ListCreateAPIView):
    """A standard channel needs no sensor beforehand. Add one for any other channel, or to give it a historian tag."""

    queryset = Sensor.objects.none()
    serializer_class = SensorSerializer
    write_right = "edit"

    def get_queryset(self) -> QuerySet[Sensor]:
        return transformer_or_404(self.kwargs["code"]).sensors.all()

    def perform_create(self, serializer: Any) -> None:
        transformer, values = transformer_or_404(self.kwargs["code"]), serializer.validated_data
        sensor = transformer.sensors.filter(channel=values["channel"].lower()).first() or Sensor(
            transformer=transformer
        )
        for name, value in values.items():
            setattr(sensor, name, value)
        sensor_save(sensor=sensor, actor=self.request.user)
        serializer.instance = sensor


urlpatterns = [
    path("transformers/", Transformers.as_view(), name="transformers"),
    path("transformers/<str:code>/", OneTransformer.as_view(), name="transformer"),
    path("transformers/<str:code>/sensors/", Sensors.as_view(), name="sensors"),
]
