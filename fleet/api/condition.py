"""Each unit's condition, and the release of a tripped one."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import OpenApiResponse, extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from diagnostics.condition.assessment import LEVELS, Condition
from diagnostics.condition.concerns import Concern, Restriction
from fleet.alerts.lifecycle.responses import LONGEST_COMMENT
from fleet.alerts.trips import trips_release
from fleet.api.fields import Micros
from fleet.api.lists import ExportedList
from fleet.api.transformers import TransformerFilter
from fleet.assets.models import Transformer
from fleet.assets.selectors import transformer_or_404
from fleet.findings.condition import condition_of, conditions_of

RESTRICTIONS = [restriction.key for restriction in Restriction]


class ReadingSerializer(serializers.Serializer):
    time = Micros()
    value = serializers.FloatField()


class ConcernSerializer(serializers.Serializer):
    finding = serializers.IntegerField(source="id")
    title = serializers.CharField()
    subject = serializers.CharField(help_text="`transformer`, `sensor`, `data`, or `event` for a fault outside it.")
    component = serializers.CharField(help_text="Empty where the evidence does not say.")
    kind = serializers.CharField(source="finding.kind")
    type = serializers.CharField(source="finding.type")
    channel = serializers.CharField(source="finding.channel")
    severity = serializers.CharField()
    since = Micros(source="finding.started")
    summary = serializers.CharField(source="finding.summary")
    action = serializers.CharField(source="finding.action")
    reading = serializers.SerializerMethodField(help_text="The channel's newest.")
    restriction = serializers.CharField(source="restriction.key", allow_null=True)
    suspect = serializers.BooleanField(help_text="It rests on a sample that is in doubt.")
    needs_release = serializers.BooleanField(source="is_trip")

    @extend_schema_field(ReadingSerializer(allow_null=True))
    def get_reading(self, concern: Concern) -> Any:
        return concern.reading and ReadingSerializer(dict(zip(("time", "value"), concern.reading, strict=True))).data


class RestrictionSerializer(serializers.Serializer):
    restriction = serializers.ChoiceField(RESTRICTIONS, source="restriction.key")
    text = serializers.CharField()


class ActionSerializer(serializers.Serializer):
    text = serializers.CharField()
    severity = serializers.CharField()
    due = serializers.DateField(allow_null=True)


class GapSerializer(serializers.Serializer):
    gap = serializers.CharField(source="key")
    text = serializers.CharField()
    advice = serializers.CharField()


class ConditionSerializer(serializers.Serializer):
    """Takes a transformer, whose condition is in the context."""

    transformer = serializers.CharField()
    level = serializers.CharField(source="condition.status.level", help_text=f"One of {', '.join(LEVELS)}.")
    status = serializers.CharField(source="condition.status.label")
    headline = serializers.CharField(source="condition.headline")
    restriction = serializers.CharField(source="condition.restriction.key", allow_null=True, help_text="The strictest.")
    concerns = ConcernSerializer(source="condition.concerns", many=True)
    restrictions = RestrictionSerializer(source="condition.restrictions", many=True)
    actions = ActionSerializer(source="condition.actions", many=True)
    coverage = GapSerializer(source="condition.gaps", many=True)


class BriefConditionSerializer(ConditionSerializer):
    """With each list as plain sentences, so that a spreadsheet can show it."""

    concerns = serializers.CharField()  # type: ignore[assignment]
    restrictions = serializers.CharField()  # type: ignore[assignment]
    actions = serializers.CharField()  # type: ignore[assignment]
    coverage = serializers.CharField()  # type: ignore[assignment]


def _described(transformer: Transformer, condition: Condition) -> dict[str, Any]:
    return {
        "transformer": transformer.code,
        "condition": condition,
        "concerns": " ".join(f"{concern.title}: {concern.finding.summary}" for concern in condition.concerns),
        "restrictions": ". ".join(restricted.text for restricted in condition.binding),
        "actions": " ".join(action.text for action in condition.actions),
        "coverage": " ".join(gap.text for gap in condition.gaps),
    }


def _reply(transformer: Transformer) -> Response:
    return Response(ConditionSerializer(_described(transformer, condition_of(transformer.id))).data)


class OneCondition(APIView):
    @extend_schema(responses=ConditionSerializer)
    def get(self, request: Request, code: str) -> Response:
        """The unit's concerns, restrictions, actions and gaps in coverage, each with the most urgent first."""
        return _reply(transformer_or_404(code))


class Conditions(ExportedList):
    """Every unit's condition in brief."""

    queryset = Transformer.objects.only("code")
    serializer_class = BriefConditionSerializer
    filterset_class = TransformerFilter

    def get_serializer(self, *args: Any, **kwargs: Any) -> Any:
        if args:
            conditions = conditions_of([unit.id for unit in args[0]])
            args = ([_described(unit, conditions[unit.id]) for unit in args[0] if unit.id in conditions],)
        return super().get_serializer(*args, **kwargs)


class ReleaseSerializer(serializers.Serializer):
    reason = serializers.CharField(max_length=LONGEST_COMMENT, help_text="What shows that the unit is sound.")
    seen = serializers.ListField(
        child=serializers.IntegerField(),
        required=False,
        help_text="The findings that you know of. The reply is 409 if any other is critical.",
    )


class Release(APIView):
    write_right = "edit"

    @extend_schema(
        request=ReleaseSerializer,
        responses={
            200: ConditionSerializer,
            409: OpenApiResponse(description="No trip stands, or there is more than you have seen."),
        },
    )
    def post(self, request: Request, code: str) -> Response:
        """Release a tripped unit, so that it may be energised unless something else forbids that."""
        transformer, body = transformer_or_404(code), ReleaseSerializer(data=request.data)
        body.is_valid(raise_exception=True)
        reason, seen = body.validated_data["reason"], body.validated_data.get("seen")
        trips_release(transformer=transformer, reason=reason, actor=request.user, seen=seen)
        return _reply(transformer)


urlpatterns = [
    path("conditions/", Conditions.as_view(), name="conditions"),
    path("transformers/<str:code>/condition/", OneCondition.as_view(), name="condition"),
    path("transformers/<str:code>/release/", Release.as_view(), name="release"),
]
