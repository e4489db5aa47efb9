"""Fault recordings, in and out."""

from typing import Any

from django.http import HttpResponse
from django.urls import path
from django.utils.http import content_disposition_header
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import generics, parsers, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from diagnostics.waveform.classes import SETTABLE
from diagnostics.waveform.wording import LOCATIONS
from fleet.api.fields import TransformerCode
from fleet.api.lists import ByTransformer, ExportedList
from fleet.assets.selectors import transformer_or_404
from fleet.formats.tabular.zones import zone_named
from fleet.intake.recordings import take_recordings
from fleet.recordings.duty import through_fault_duty
from fleet.recordings.models import Recorder, Recording
from fleet.recordings.selectors import recording_download
from fleet.recordings.services import recorder_configure, recording_delete, recording_set_verdict

LOCATION_CHOICES = list(LOCATIONS.items())


class RecordingSerializer(serializers.ModelSerializer):
    transformer = serializers.CharField(source="transformer.code", read_only=True)
    channels = serializers.DictField(child=serializers.CharField(), read_only=True)

    class Meta:
        model = Recording
        exclude = ["digest", "sources", "result"]

    def get_fields(self) -> dict[str, serializers.Field]:
        fields = super().get_fields()
        del fields["label"], fields["set_label"]
        return fields | {
            "class": serializers.CharField(source="label", allow_blank=True, help_text="Empty at first."),
            "set_class": serializers.CharField(source="set_label", allow_blank=True, help_text="By an engineer."),
        }


class RecordingDetailSerializer(RecordingSerializer):
    class Meta:
        model = Recording
        exclude = ["digest", "sources"]


class VerdictSerializer(serializers.Serializer):
    location = serializers.ChoiceField(LOCATION_CHOICES, allow_blank=True, required=False)
    reason = serializers.CharField(max_length=500, allow_blank=True, required=False, help_text="How it is known.")

    def get_fields(self) -> dict[str, serializers.Field]:
        return {"class": serializers.ChoiceField(SETTABLE, allow_blank=True, required=False)} | super().get_fields()


class RecordingUploadSerializer(serializers.Serializer):
    transformer = TransformerCode()
    files = serializers.ListField(child=serializers.FileField(allow_empty_file=True), allow_empty=False)
    zone = serializers.CharField(default="", allow_blank=True, help_text="Of the recorder's clock, if not the site's.")


class RefusedFileSerializer(serializers.Serializer):
    file = serializers.CharField()
    cause = serializers.CharField()


class RecordingReceiptSerializer(serializers.Serializer):
    stored = RecordingSerializer(many=True)
    repeated = serializers.ListField(child=serializers.CharField(), help_text="Records that were already stored.")
    refused = RefusedFileSerializer(many=True)


class RecordingFilter(filters.FilterSet):
    transformer = ByTransformer()
    since = filters.IsoDateTimeFilter("time", "gte")
    through_fault = filters.BooleanFilter()
    location = filters.ChoiceFilter(choices=LOCATION_CHOICES)


class Recordings(ExportedList):
    queryset = Recording.objects.select_related("transformer", "recorder")
    serializer_class = RecordingSerializer
    filterset_class = RecordingFilter
    parser_classes = [parsers.MultiPartParser]
    write_right = "send"

    @extend_schema(request=RecordingUploadSerializer, responses={200: RecordingReceiptSerializer})
    def post(self, request: Request) -> Response:
        """Store recordings: each a .cfg with its .dat, a .cff or a .csv, loose or zipped. 400 only if none is valid."""
        files = [file for _, files in request.FILES.lists() for file in files]  # under any field name
        upload = RecordingUploadSerializer(data=request.query_params.dict() | request.POST.dict() | {"files": files})
        upload.is_valid(raise_exception=True)
        unit, zone = upload.validated_data["transformer"], upload.validated_data["zone"]
        contents = [(file.name or "", file.read()) for file in files]
        receipt = take_recordings(unit, contents, user=request.user, zone=zone_named(zone) if zone else None)
        refused = [{"file": name, "cause": cause} for name, cause in receipt.refused]
        reply = RecordingReceiptSerializer({"stored": receipt.added, "repeated": receipt.skipped, "refused": refused})
        return Response(reply.data, status=200 if receipt.added or receipt.skipped else 400)


class OneRecording(generics.RetrieveDestroyAPIView):
    queryset = Recordings.queryset
    serializer_class = RecordingDetailSerializer
    write_right = "edit"

    @extend_schema(request=VerdictSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Set the class or the location over the diagnosis. An empty one gives it back to the diagnosis."""
        recording, verdict = self.get_object(), VerdictSerializer(data=request.data)
        verdict.is_valid(raise_exception=True)
        sent = verdict.validated_data
        recording_set_verdict(
            recording=recording,
            label=sent.get("class", recording.set_label),
            location=sent.get("location", recording.set_location),
            reason=sent.get("reason", ""),
            actor=request.user,
            seen=recording.verdict,
        )
        return Response(self.get_serializer(recording).data)

    def perform_destroy(self, instance: Recording) -> None:
        recording_delete(recording=instance, actor=self.request.user)


class RecordingFiles(generics.GenericAPIView):
    queryset = Recordings.queryset

    @extend_schema(responses={(200, "application/octet-stream"): bytes})
    def get(self, request: Request, pk: int) -> HttpResponse:
        """The original bytes: the one file, or a zip of the several."""
        name, content = recording_download(self.get_object())
        headers = {"Content-Disposition": content_disposition_header(True, name)}
        return HttpResponse(content, content_type="application/octet-stream", headers=headers)


class RecorderSerializer(serializers.ModelSerializer):
    transformer = serializers.CharField(source="transformer.code", read_only=True)
    channels = serializers.ListField(child=serializers.CharField(), read_only=True)
    choice = serializers.DictField(
        child=serializers.IntegerField(), allow_null=True, help_text="Role to index in `channels`; null to find them."
    )

    class Meta:
        model = Recorder
        exclude = ["signature"]
        read_only_fields = ["station", "device"]


class OneRecorder(generics.RetrieveUpdateAPIView):
    queryset = Recorder.objects.select_related("transformer")
    serializer_class = RecorderSerializer
    write_right = "edit"

    def perform_update(self, serializer: Any) -> None:
        recorder, sent = serializer.instance, serializer.validated_data
        settings = {name: sent.get(name, getattr(recorder, name)) for name in ("choice", "winding", "current_ratio")}
        recorder_configure(recorder=recorder, actor=self.request.user, **settings)


class DutySerializer(serializers.Serializer):
    count = serializers.IntegerField()
    i2t = serializers.FloatField(help_text="A²s")
    latest = serializers.DateTimeField(allow_null=True)
    peak = serializers.FloatField(allow_null=True, help_text="A")
    analysed = serializers.IntegerField(help_text="Recordings of any kind. With none, nothing is known.")
    unscaled = serializers.IntegerField(help_text="Through-faults with no current ratio, which `i2t` leaves out.")


class ThroughFaults(generics.GenericAPIView):
    serializer_class = DutySerializer

    def get(self, request: Request, code: str) -> Response:
        unit = transformer_or_404(code).id
        return Response(DutySerializer(through_fault_duty([unit])[unit]).data)


urlpatterns = [
    path("recordings/", Recordings.as_view(), name="recordings"),
    path("recordings/<int:pk>/", OneRecording.as_view(), name="recording"),
    path("recordings/<int:pk>/files/", RecordingFiles.as_view(), name="recording-files"),
    path("recorders/<int:pk>/", OneRecorder.as_view(), name="recorder"),
    path("transformers/<str:code>/through-faults/", ThroughFaults.as_view(), name="through-faults"),
]
