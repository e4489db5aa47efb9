"""Health scores, their dated snapshots, and the surveys that refine them."""

from typing import Any

from django.urls import path
from django_filters import rest_framework as filters
from rest_framework import generics, serializers

from fleet.api.lists import ByTransformer, ExportedList
from fleet.assets.selectors import transformer_or_404
from fleet.findings.health import RESULT_FIELDS, health_of, survey_of, survey_save
from fleet.findings.models_health import STATES, HealthScore, HealthSnapshot, Survey


class DriverSerializer(serializers.Serializer):
    name = serializers.CharField(source="label")
    detail = serializers.CharField()
    score = serializers.FloatField(help_text="What the unit would score from its age and this alone.")
    factor = serializers.FloatField(allow_null=True)
    collar = serializers.FloatField(allow_null=True)


class HealthSerializer(serializers.ModelSerializer):
    transformer = serializers.CharField(source="transformer.code", read_only=True)
    criticality = serializers.IntegerField(source="transformer.criticality", read_only=True)
    retired = serializers.BooleanField(source="transformer.retired", read_only=True)
    drivers = DriverSerializer(many=True, read_only=True)
    missing = serializers.ListField(child=serializers.CharField(), read_only=True)

    class Meta:
        model = HealthScore
        fields = ["transformer", "criticality", *RESULT_FIELDS, "assessed", "retired"]


class HealthFilter(filters.FilterSet):
    transformer = ByTransformer()
    retired = filters.BooleanFilter("transformer__retired")


class HealthScores(ExportedList):
    queryset = HealthScore.objects.select_related("transformer")
    serializer_class = HealthSerializer
    filterset_class = HealthFilter


class OneHealthScore(generics.RetrieveAPIView):
    serializer_class = HealthSerializer

    def get_object(self) -> HealthScore:
        return health_of(transformer_or_404(self.kwargs["code"]))


class SnapshotSerializer(serializers.ModelSerializer):
    transformer = serializers.CharField(source="transformer.code", read_only=True)

    class Meta:
        model = HealthSnapshot
        fields = ["transformer", "date", "score", "risk", "reconstructed"]


class SnapshotFilter(HealthFilter):
    since = filters.DateFilter("date", "gte")


class Snapshots(ExportedList):
    """Each score holds from its date until the unit's next snapshot."""

    queryset = HealthSnapshot.objects.select_related("transformer")
    serializer_class = SnapshotSerializer
    filterset_class = SnapshotFilter


def _state() -> serializers.RegexField:
    message = {"invalid": f"Use one of {', '.join(STATES)}."}
    return serializers.RegexField(f"^({'|'.join(STATES)})$", required=False, allow_blank=True, error_messages=message)


class SurveySerializer(serializers.ModelSerializer):
    main_tank = _state()
    coolers = _state()
    bushings = _state()
    kiosk = _state()
    cable_boxes = _state()

    class Meta:
        model = Survey
        exclude = ["transformer"]


class OneSurvey(generics.RetrieveUpdateAPIView):
    serializer_class = SurveySerializer
    http_method_names = ["get", "patch", "head", "options"]
    write_right = "edit"

    def get_object(self) -> Survey:
        return survey_of(transformer_or_404(self.kwargs["code"]))

    def perform_update(self, serializer: Any) -> None:
        for name, value in serializer.validated_data.items():
            setattr(serializer.instance, name, value)
        survey_save(survey=serializer.instance, actor=self.request.user)


urlpatterns = [
    path("health/", HealthScores.as_view(), name="health"),
    path("health/snapshots/", Snapshots.as_view(), name="health-snapshots"),
    path("transformers/<str:code>/health/", OneHealthScore.as_view(), name="transformer-health"),
    path("transformers/<str:code>/survey/", OneSurvey.as_view(), name="survey"),
]
