"""Cases, with their tasks and attachments."""

from collections.abc import Callable
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils import timezone
from django.utils.http import content_disposition_header
from django_filters import rest_framework as filters
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import generics, parsers, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from diagnostics.reports.codes import REPAIRABLE
from fleet.alerts.models import Alert
from fleet.api.fields import TransformerCode
from fleet.api.lists import ByTransformer, ExportedList
from fleet.api.strict import StrictSerializer
from fleet.assets.models import Transformer
from fleet.reports.services import check_date
from fleet.work import cases
from fleet.work.models import LONGEST_TEXT, Attachment, Case, CaseEntry, Outcome, Task

CLOSED = OpenApiResponse(description="The case is closed.")
MOST_ALERTS = 100


class CaseSerializer(StrictSerializer):
    transformer = TransformerCode()
    alerts = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**53),
        source="alert_ids",
        required=False,
        max_length=MOST_ALERTS,
        help_text="PATCH adds these.",
    )
    owner = serializers.CharField(max_length=150, required=False, allow_null=True, help_text="A user name.")
    due = serializers.DateField(required=False)
    overdue = serializers.BooleanField(read_only=True)
    outcome = serializers.CharField(read_only=True, help_text=f"Empty while it is open; {', '.join(Outcome.values)}.")
    simulated = serializers.BooleanField(source="transformer.simulated", read_only=True)

    class Meta:
        model = Case
        read_only_fields = ["opened", "opened_by", "closed", "closed_by", "found", "inspection"]
        fields = [
            *("id", "transformer", "title", "alerts", "owner", "due", "overdue", "work_order"),
            *(*read_only_fields, "outcome", "simulated"),
        ]

    def validate_transformer(self, unit: Transformer) -> Transformer:
        if isinstance(self.instance, Case) and unit != self.instance.transformer:
            raise serializers.ValidationError("A case stays with its transformer.")
        return unit

    def validate_owner(self, name: str | None) -> Any:
        owner = name and cases.possible_owners().filter(username=name).first()
        if name and not owner:
            raise serializers.ValidationError("No active dispatcher, engineer or admin has this user name.")
        return owner

    def validate_alerts(self, ids: list[int]) -> list[Alert]:
        found = Alert.objects.in_bulk(ids)
        if unknown := [key for key in ids if key not in found]:
            raise serializers.ValidationError(f"There is no alert {unknown[0]}.")
        return [found[key] for key in ids]

    def create(self, given: dict[str, Any]) -> Case:
        return cases.case_open(alerts=given.pop("alert_ids", ()), actor=self.context["request"].user, **given)

    def update(self, case: Case, given: dict[str, Any]) -> Case:
        cases.case_change(case=case, alerts=given.pop("alert_ids", ()), actor=self.context["request"].user, **given)
        return case


class TaskSerializer(StrictSerializer):
    class Meta:
        model = Task
        read_only_fields = ["done", "done_by", "report"]
        fields = ["id", "text", "due", *read_only_fields]


class AttachmentSerializer(serializers.ModelSerializer):
    class Meta:
        model = Attachment
        fields = ["id", "name", "size", "added", "added_by"]


class CaseEntrySerializer(serializers.ModelSerializer):
    class Meta:
        model = CaseEntry
        fields = ["time", "what", "actor", "comment"]


class CaseDetailSerializer(CaseSerializer):
    tasks = TaskSerializer(many=True, read_only=True)
    attachments = AttachmentSerializer(many=True, read_only=True)
    timeline = CaseEntrySerializer(many=True, read_only=True)

    class Meta(CaseSerializer.Meta):
        fields = [*CaseSerializer.Meta.fields, "tasks", "attachments", "timeline"]


class CaseCommentSerializer(serializers.Serializer):
    comment = serializers.CharField(max_length=LONGEST_TEXT)


class CloseSerializer(StrictSerializer):
    outcome = serializers.ChoiceField(Outcome.choices)
    comment = serializers.CharField(max_length=LONGEST_TEXT, default="", allow_blank=True)
    faults = serializers.ListField(child=serializers.ChoiceField(list(REPAIRABLE)), required=False, max_length=100)
    inspected = serializers.DateField(
        required=False, validators=[check_date], help_text="Today, or when the faults were first named or repaired."
    )

    class Meta:
        model = Case
        fields = ["outcome", "comment", "faults", "inspected"]


class TaskDoneSerializer(serializers.Serializer):
    done = serializers.BooleanField(default=True, help_text="False reopens it.")


class AttachmentUploadSerializer(serializers.Serializer):
    file = serializers.FileField()


class CaseFilter(filters.FilterSet):
    transformer = ByTransformer()
    open = filters.BooleanFilter("closed", "isnull")
    overdue = filters.BooleanFilter(method="filter_overdue")
    owner = filters.CharFilter("owner__username")

    class Meta:
        model = Case
        fields = ["transformer", "open", "overdue", "owner", "outcome", "work_order"]

    def filter_overdue(self, rows: QuerySet[Case], name: str, wanted: bool) -> QuerySet[Case]:
        overdue = Q(closed=None, due__lt=timezone.localdate())
        return rows.filter(overdue if wanted else ~overdue)


class CaseView(generics.GenericAPIView):
    queryset = Case.objects.select_related("transformer", "owner")
    lookup_field = "id"
    write_right = "respond"

    def given(self) -> dict[str, Any]:
        serializer = self.get_serializer(data=self.request.data)
        serializer.is_valid(raise_exception=True)
        return {**serializer.validated_data, "actor": self.request.user}


class Cases(ExportedList, CaseView):
    queryset = CaseView.queryset.prefetch_related("links")
    serializer_class = CaseSerializer
    filterset_class = CaseFilter

    @extend_schema(responses={201: CaseDetailSerializer})
    def post(self, request: Request) -> Response:
        """Open a case. The tests that its alerts call for become its tasks."""
        serializer = CaseDetailSerializer(data=request.data, context={"request": request})
        serializer.is_valid(raise_exception=True)
        serializer.save()
        return Response(serializer.data, status=201)


class OneCase(CaseView, generics.RetrieveUpdateAPIView):
    serializer_class = CaseDetailSerializer
    http_method_names = ["get", "patch"]

    @extend_schema(responses={200: CaseDetailSerializer, 409: CLOSED})
    def patch(self, request: Request, id: int) -> Response:
        return self.partial_update(request)


class Act(CaseView):
    service: Callable[..., None]

    @extend_schema(responses={200: CaseDetailSerializer, 409: OpenApiResponse(description="Its state forbids this.")})
    def post(self, request: Request, id: int) -> Response:
        case = self.get_object()
        type(self).service(case=case, **self.given())
        return Response(CaseDetailSerializer(case).data)


class Comment(Act):
    serializer_class = CaseCommentSerializer
    service = cases.case_comment


class Close(Act):
    """Close a case, and record its inspection. Its alerts and findings stay as they are."""

    serializer_class = CloseSerializer
    service = cases.case_close
    write_right = "edit"


class Reopen(Act):
    serializer_class = CaseCommentSerializer
    service = cases.case_reopen
    write_right = "edit"


class Tasks(CaseView):
    serializer_class = TaskSerializer

    @extend_schema(responses={201: TaskSerializer, 409: CLOSED})
    def post(self, request: Request, id: int) -> Response:
        return Response(TaskSerializer(cases.task_add(case=self.get_object(), **self.given())).data, status=201)


class TaskDone(CaseView):
    serializer_class = TaskDoneSerializer

    @extend_schema(responses={200: TaskSerializer, 409: CLOSED})
    def post(self, request: Request, id: int) -> Response:
        task = get_object_or_404(Task, id=id)
        cases.task_set(task=task, **self.given())
        return Response(TaskSerializer(task).data)


class Attachments(CaseView):
    serializer_class = AttachmentUploadSerializer
    parser_classes = [parsers.MultiPartParser]

    @extend_schema(responses={201: AttachmentSerializer})
    def post(self, request: Request, id: int) -> Response:
        attachment = cases.attachment_add(case=self.get_object(), **self.given())
        return Response(AttachmentSerializer(attachment).data, status=201)


class OneAttachment(generics.DestroyAPIView):
    queryset = Attachment.objects.all()
    serializer_class = AttachmentSerializer
    lookup_field = "id"
    write_right = "edit"

    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    def get(self, request: Request, id: int) -> HttpResponse:
        return download(self.get_object())

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)  # the file is sent whatever is accepted

    def perform_destroy(self, attachment: Attachment) -> None:
        cases.attachment_remove(attachment=attachment, actor=self.request.user)


def download(attachment: Attachment) -> HttpResponse:
    """Whatever the file claims to be, a browser is to save it, and never show or run it."""
    disposition = content_disposition_header(True, attachment.name)
    return HttpResponse(attachment.content, "application/octet-stream", headers={"Content-Disposition": disposition})


urlpatterns = [
    path("cases/", Cases.as_view(), name="cases"),
    path("cases/<int:id>/", OneCase.as_view(), name="case"),
    path("cases/<int:id>/comment/", Comment.as_view(), name="case-comment"),
    path("cases/<int:id>/close/", Close.as_view(), name="case-close"),
    path("cases/<int:id>/reopen/", Reopen.as_view(), name="case-reopen"),
    path("cases/<int:id>/tasks/", Tasks.as_view(), name="case-tasks"),
    path("cases/<int:id>/attachments/", Attachments.as_view(), name="case-attachments"),
    path("tasks/<int:id>/done/", TaskDone.as_view(), name="task-done"),
    path("attachments/<int:id>/", OneAttachment.as_view(), name="attachment"),
]
