from django.shortcuts import get_object_or_404
from django.urls import path
from django_filters import rest_framework as filters
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from fleet.alerts.explanations import explanation_revoke, finding_explain
from fleet.alerts.lifecycle.responses import LONGEST_COMMENT
from fleet.api.lists import ByTransformer, ExportedList
from fleet.findings.models import Finding


class FindingSerializer(serializers.ModelSerializer):
    transformer = serializers.CharField(source="transformer.code", read_only=True)
    released = serializers.DateTimeField(source="release.time", read_only=True, allow_null=True, help_text="Of a trip.")

    class Meta:
        model = Finding
        exclude = ["source", "condition"]


class FindingFilter(filters.FilterSet):
    transformer = ByTransformer()
    open = filters.BooleanFilter("cleared", "isnull")
    since = filters.IsoDateTimeFilter("raised", "gte")

    class Meta:
        model = Finding
        fields = ["transformer", "kind", "severity", "open", "since", "withdrawn"]


class Findings(ExportedList):
    queryset = Finding.objects.select_related("transformer", "release")
    serializer_class = FindingSerializer
    filterset_class = FindingFilter


class ExplanationSerializer(serializers.Serializer):
    reason = serializers.CharField(max_length=LONGEST_COMMENT, help_text="Why the finding needs no alert.")
    by = serializers.CharField(read_only=True)
    time = serializers.DateTimeField(read_only=True)


class Explanation(APIView):
    write_right = "edit"

    @extend_schema(
        request=ExplanationSerializer,
        responses={
            201: ExplanationSerializer,
            409: OpenApiResponse(description="It is not an alerting finding from reports, or it is a proven defect."),
        },
    )
    def post(self, request: Request, pk: int) -> Response:
        """Mark a finding from reports as explained. It becomes a note, until it grows."""
        finding, body = get_object_or_404(Finding, pk=pk), ExplanationSerializer(data=request.data)
        body.is_valid(raise_exception=True)
        explanation = finding_explain(finding=finding, reason=body.validated_data["reason"], actor=request.user)
        return Response(ExplanationSerializer(explanation).data, 201)

    @extend_schema(responses={204: None, 409: OpenApiResponse(description="It has no explanation.")})
    def delete(self, request: Request, pk: int) -> Response:
        """Take an explanation back."""
        explanation_revoke(finding=get_object_or_404(Finding, pk=pk), actor=request.user)
        return Response(status=204)


urlpatterns = [
    path("findings/", Findings.as_view(), name="findings"),
    path("findings/<int:pk>/explanation/", Explanation.as_view(), name="explanation"),
]
