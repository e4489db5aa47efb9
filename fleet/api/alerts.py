from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.urls import path
from django_filters import rest_framework as filters
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from fleet.alerts.lifecycle import responses
from fleet.alerts.lifecycle.states import State
from fleet.alerts.models import SEVERITIES, STATES, Alert, AlertQuerySet, Entry
from fleet.api.lists import ByTransformer, ExportedList

MOST_AT_ONCE = 10_000


class AlertSerializer(serializers.ModelSerializer):
    transformer = serializers.CharField(source="transformer.code", allow_null=True, read_only=True)
    substation = serializers.CharField(source="place.name", allow_null=True, read_only=True)
    severity = serializers.CharField(read_only=True, help_text=" or ".join(SEVERITIES))
    state = serializers.CharField(read_only=True, help_text=", ".join(STATES))
    active = serializers.BooleanField(read_only=True, help_text="The condition is present.")
    simulated = serializers.BooleanField(read_only=True)

    class Meta:
        model = Alert
        fields = [
            *("id", "transformer", "substation", "state", "severity", "channel", "kind", "type", "title", "summary"),
            *("action", "active", "raised", "cleared", "acknowledged", "acknowledged_by", "shelved_until", "reason"),
            *("annunciations", "pages", "escalated", "finding", "simulated"),
        ]


class AlertEntrySerializer(serializers.ModelSerializer):
    severity = serializers.CharField(read_only=True)
    state = serializers.CharField(read_only=True)

    class Meta:
        model = Entry
        fields = ["time", "what", "actor", "comment", "state", "severity"]


class AlertDetailSerializer(AlertSerializer):
    history = AlertEntrySerializer(many=True, read_only=True)

    class Meta(AlertSerializer.Meta):
        fields = [*AlertSerializer.Meta.fields, "history"]


def _text(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=responses.LONGEST_COMMENT, **options)


class AlertRestoreSerializer(serializers.Serializer):
    comment = _text(default="", allow_blank=True)


class AcknowledgeSerializer(AlertRestoreSerializer):
    seen = serializers.IntegerField(
        required=False, help_text="The alert's `annunciations` as you saw it. If it has grown since, the reply is 409."
    )


class AcknowledgeManySerializer(AlertRestoreSerializer):
    ids = serializers.ListField(child=serializers.IntegerField(min_value=1, max_value=2**53), max_length=MOST_AT_ONCE)


class AcknowledgedSerializer(serializers.Serializer):
    acknowledged = serializers.IntegerField()


class AlertCommentSerializer(serializers.Serializer):
    comment = _text()


class OutOfServiceSerializer(serializers.Serializer):
    reason = _text()


class ShelveSerializer(OutOfServiceSerializer):
    minutes = serializers.FloatField(min_value=0.01, max_value=max(responses.LONGEST_SHELVING.values()).days * 1440)


class AlertFilter(filters.FilterSet):
    transformer = ByTransformer()
    open = filters.BooleanFilter(method="filter_open")
    since = filters.IsoDateTimeFilter("raised", "gte")

    class Meta:
        model = Alert
        fields = ["transformer", "state", "severity", "kind", "channel", "open", "since"]

    def filter_open(self, alerts: AlertQuerySet, name: str, wanted: bool) -> AlertQuerySet:
        return alerts.open() if wanted else alerts.filter(state=State.CLOSED)


class Alerts(ExportedList):
    queryset = Alert.objects.with_places()
    serializer_class = AlertSerializer
    filterset_class = AlertFilter


class OneAlert(generics.RetrieveAPIView):
    queryset = Alert.objects.with_places()
    serializer_class = AlertDetailSerializer
    lookup_field = "id"


class Respond(generics.GenericAPIView):
    queryset = Alert.objects.all()
    lookup_field = "id"
    write_right = "respond"
    service: Callable[..., Alert]

    @extend_schema(responses={200: AlertDetailSerializer, 409: OpenApiResponse(description="Its state forbids this.")})
    def post(self, request: Request, id: int) -> Response:
        alert, serializer = self.get_object(), self.get_serializer(data=request.data)
        serializer.is_valid(raise_exception=True)
        alert = type(self).service(alert=alert, actor=request.user, **serializer.validated_data)
        return Response(AlertDetailSerializer(alert).data)


class Acknowledge(Respond):
    """Acknowledge an alert. Doing so twice is harmless."""

    serializer_class = AcknowledgeSerializer
    service = responses.alert_acknowledge


class Comment(Respond):
    serializer_class = AlertCommentSerializer
    service = responses.alert_comment


class Shelve(Respond):
    """Quieten an alert for a while. It comes back sooner if it becomes critical."""

    serializer_class = ShelveSerializer

    @staticmethod
    def service(*, minutes: float, **others: Any) -> Alert:
        return responses.alert_shelve(duration=timedelta(minutes=minutes), **others)


class OutOfService(Respond):
    """Quieten an alert until it is restored, or becomes critical."""

    serializer_class = OutOfServiceSerializer
    service = responses.alert_remove
    write_right = "edit"


class Restore(Respond):
    """End an alert's shelving, suppression or time out of service."""

    serializer_class = AlertRestoreSerializer
    service = responses.alert_restore


class AcknowledgeMany(generics.GenericAPIView):
    """Acknowledge those of the alerts that are waiting for it."""

    serializer_class = AcknowledgeManySerializer
    write_right = "respond"

    @extend_schema(operation_id="alerts_acknowledge_many", responses=AcknowledgedSerializer)
    def post(self, request: Request) -> Response:
        serializer = self.get_serializer(data=request.data)
        serializer.is_valid(raise_exception=True)
        asked = serializer.validated_data
        seen = dict(Alert.objects.waiting().filter(id__in=asked["ids"]).values_list("id", "annunciations"))
        answered = responses.alerts_acknowledge(seen=seen, actor=request.user, comment=asked["comment"])
        return Response({"acknowledged": len(answered)})


urlpatterns = [
    path("alerts/", Alerts.as_view(), name="alerts"),
    path("alerts/acknowledge/", AcknowledgeMany.as_view(), name="alerts-acknowledge"),
    path("alerts/<int:id>/", OneAlert.as_view(), name="alert"),
    path("alerts/<int:id>/acknowledge/", Acknowledge.as_view(), name="alert-acknowledge"),
    path("alerts/<int:id>/comment/", Comment.as_view(), name="alert-comment"),
    path("alerts/<int:id>/shelve/", Shelve.as_view(), name="alert-shelve"),
    path("alerts/<int:id>/out-of-service/", OutOfService.as_view(), name="alert-out-of-service"),
    path("alerts/<int:id>/restore/", Restore.as_view(), name="alert-restore"),
]
