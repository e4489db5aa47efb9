"""Loading studies, and the standing answers for parallel groups."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from django.db.models import QuerySet
from django.urls import path
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from diagnostics.load import HIGHEST_LOAD
from diagnostics.thermal.fitted.equations import TEMPERATURES
from diagnostics.thermal.study import Scenario
from fleet.api.fields import Micros
from fleet.api.lists import ExportedList
from fleet.api.thermal import AccuracySerializer, Figure
from fleet.assets.models import Transformer
from fleet.assets.regions import region_of
from fleet.assets.selectors import transformer_or_404
from fleet.formats.profiles import MOST_ROWS
from fleet.loading.groups import groups_in
from fleet.loading.models import Group
from fleet.loading.studies import LONGEST_HOURS, Result, hours_for, per_unit, study_run


class Number(serializers.FloatField):
    def __init__(self, help_text: str, **options: Any) -> None:
        options = {"required": False, "min_value": 0} | options
        super().__init__(help_text=help_text, **options)

    def to_internal_value(self, data: Any) -> float:
        if not math.isfinite(value := super().to_internal_value(data)):
            self.fail("invalid")
        return value


class Question(serializers.Serializer):
    """Refuses a field that it does not know, since a study that ignored it would answer another question."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := [name for name in data if name not in self.fields]):
            advice = f"There is no such field. Use: {', '.join(self.fields)}."
            raise serializers.ValidationError({name: [advice] for name in unknown[:10]})
        return super().to_internal_value(data)


class StepSerializer(Question):
    minutes = Number("From now. The step holds until the next.", required=True)
    load = Number("Per unit.")
    mva = Number("In place of `load`.")
    ambient = Number("°C, in every step or in none.", min_value=None)

    def validate(self, step: dict[str, float]) -> dict[str, float]:
        if ("load" in step) == ("mva" in step):
            raise serializers.ValidationError("Give each step either a load or its mva.")
        return step


class ScenarioSerializer(Question):
    """With no `load`, `mva` or `profile`, the unit follows its own forecast."""

    load = Number("A steady load, per unit.")
    mva = Number("A steady load, in MVA.")
    profile = StepSerializer(many=True, required=False, allow_empty=False, max_length=MOST_ROWS)  # type: ignore[call-arg]
    extra_mva = Number("On top of the load, such as a partner's.")
    ambient = Number("°C. By default it is forecast.", min_value=None, allow_null=True)
    hours = Number("By default 24, or the whole profile.", min_value=0.1, max_value=LONGEST_HOURS)
    fans_lost = Number("The share of its fans and pumps: 1, or true, for all.", max_value=1)
    start_load = Number("Start from the steady state at this load, not from the readings.", max_value=HIGHEST_LOAD)

    def validate(self, asked: dict[str, Any]) -> dict[str, Any]:
        if len(asked.keys() & {"load", "mva", "profile"}) > 1:
            raise serializers.ValidationError("Give only one of load, mva and profile.")
        steps = asked.get("profile", [])
        if steps and (steps[0]["minutes"] or any(a["minutes"] >= b["minutes"] for a, b in pairwise(steps))):
            raise serializers.ValidationError({"profile": "Its minutes must start at 0, and rise."})
        if len({"ambient" in step for step in steps}) > 1 and asked.get("ambient") is None:
            raise serializers.ValidationError({"profile": "Give an ambient in every step, or in none."})
        return asked

    def scenario(self, unit: Transformer) -> Scenario:
        asked = self.validated_data
        steps = asked.get("profile") or [{"minutes": 0} | asked]
        minutes, ambient = (
            [step["minutes"] for step in steps],
            [step.get("ambient", asked.get("ambient")) for step in steps],
        )
        loads = [per_unit(unit, step["mva"]) if "mva" in step else step.get("load") for step in steps]
        return Scenario(
            hours=asked.get("hours") or hours_for(minutes),
            minutes=minutes,
            load=None if None in loads else loads,
            ambient=None if None in ambient else ambient,
            extra=per_unit(unit, asked["extra_mva"]) if asked.get("extra_mva") else 0,
            fans_lost=asked.get("fans_lost", 0),
            start_load=asked.get("start_load"),
        )


class ReachedSerializer(serializers.Serializer):
    quantity = serializers.CharField(
        source="bound.quantity", help_text="hot_spot, top_oil, winding, load or winding_load."
    )
    value = Figure(source="bound.value", help_text="°C or per unit.")
    level = serializers.CharField(source="bound.level", help_text="normal or emergency.")
    name = serializers.CharField(source="bound.name", help_text="What sets it.")
    minutes = Figure(allow_null=True, help_text="Until it is passed, by the best estimate; null if it is not.")
    minutes_cautious = Figure(allow_null=True)


class ShedSerializer(serializers.Serializer):
    level = serializers.CharField(help_text="The limits that this keeps.")
    by_minutes = Figure()
    load = Figure(help_text="Per unit: the most that it may carry from then on.")
    mva = Figure(allow_null=True, help_text="To shed, at the load's peak.")


class CurvePointSerializer(serializers.Serializer):
    minutes = Figure()
    load = Figure()
    ambient = Figure()
    hot_spot = Figure()
    hot_spot_cautious = Figure()
    top_oil = Figure(required=False)
    top_oil_cautious = Figure(required=False)


class StudySerializer(serializers.Serializer):
    transformer = serializers.CharField(source="subject.transformer.code")
    time = serializers.DateTimeField(help_text="At which the study starts.")
    restriction = serializers.CharField(source="subject.condition.restriction.key", allow_null=True)
    withheld = serializers.ListField(child=serializers.CharField(), help_text="Why it should take no more load.")
    minutes = Figure(source="first.minutes", allow_null=True, help_text="To the first emergency limit or restriction.")
    minutes_cautious = Figure(source="first.minutes_cautious", allow_null=True)
    limits = ReachedSerializer(source="study.limits", many=True)
    shed = serializers.SerializerMethodField()
    life_hours = Figure(source="study.life_hours", help_text="Of insulation, used in the whole study.")
    life_hours_cautious = Figure(source="study.life_hours_cautious")
    accuracy = AccuracySerializer(source="subject.learned.score", allow_null=True)
    assumed = serializers.ListField(source="study.assumed", child=serializers.CharField())
    curve = serializers.SerializerMethodField()

    @extend_schema_field(ShedSerializer(many=True))
    def get_shed(self, result: Result) -> Any:
        rows = [{"level": one.level, "by_minutes": one.by, "load": one.load, "mva": mva} for one, mva in result.shed]
        return ShedSerializer(rows, many=True).data

    @extend_schema_field(CurvePointSerializer(many=True))
    def get_curve(self, result: Result) -> Any:
        course = result.study.course
        columns = {"minutes": course.minutes, "load": course.best["load"], "ambient": course.ambient}
        for name in list(TEMPERATURES)[: 1 if result.subject.unit.kind == "dry" else None]:
            columns |= {name: course.best[name], f"{name}_cautious": course.cautious[name]}
        rows = zip(*(column[0].round(3).tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]


class Study(APIView):
    write_right = "view"  # it stores nothing

    @extend_schema(request=ScenarioSerializer, responses=StudySerializer)
    def post(self, request: Request, code: str) -> Response:
        """What a load would do to the unit from now: the minutes to each limit, and what to shed by when."""
        unit, asked = transformer_or_404(code), ScenarioSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        return Response(StudySerializer(study_run(unit, asked.scenario(unit))).data)


class TripSerializer(serializers.Serializer):
    tripped = serializers.CharField()
    time = Micros()
    carrier = serializers.CharField(help_text="The unit that reaches a limit first; empty if no other is in service.")
    load = Figure(help_text="Its highest in the day after, per unit.")
    minutes = Figure(allow_null=True, help_text="To an emergency limit; null for over a day.")
    minutes_cautious = Figure(allow_null=True)
    limited_by = serializers.CharField()
    shed_mva = Figure(source="shed", allow_null=True, help_text="Given where the time is short of that needed.")
    restricted = serializers.ListField(child=serializers.CharField(), help_text="What forbids taking the load at all.")


class GroupSerializer(serializers.ModelSerializer):
    substation = serializers.CharField(allow_null=True)
    units = serializers.ListField(child=serializers.CharField())
    now = TripSerializer(source="outlook.now", many=True)
    peak = TripSerializer(source="outlook.peak", many=True)
    as_it_is = TripSerializer(
        source="outlook.as_it_is", allow_null=True, help_text="While a unit is out: with no further trip."
    )
    unknown = serializers.ListField(source="outlook.unknown", child=serializers.CharField())
    doubts = serializers.ListField(source="outlook.doubts", child=serializers.CharField())

    class Meta:
        model = Group
        fields = ["substation", "name", "units", "refreshed", "is_thin", "now", "peak", "as_it_is", "unknown", "doubts"]


class Groups(ExportedList):
    """For each parallel group, how long the others could carry the load of any one unit that trips."""

    queryset = Group.objects.none()
    serializer_class = GroupSerializer
    filterset_fields = ["is_thin"]
    filter_backends = [DjangoFilterBackend]

    def get_queryset(self) -> QuerySet[Group]:
        return groups_in(region_of(self.request))


urlpatterns = [
    path("transformers/<str:code>/study/", Study.as_view(), name="study"),
    path("groups/", Groups.as_view(), name="groups"),
]
