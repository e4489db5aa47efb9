"""Hot spot, insulation ageing and load headroom."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from fleet.assets.selectors import transformer_or_404
from fleet.loading.headroom import loading_of


class Figure(serializers.FloatField):
    def to_representation(self, value: float) -> Any:
        return round(value, 3)


class OfferSerializer(serializers.Serializer):
    minutes = serializers.IntegerField(source="allowance.minutes")
    load = Figure(source="allowance.load", help_text="The steady load it can carry for that long, per unit.")
    extra = Figure(help_text="Over the present load, per unit; negative when load must be shed.")
    mva = Figure(allow_null=True)
    amperes = Figure(allow_null=True)
    limited_by = serializers.CharField(source="allowance.limited_by")
    ambient = Figure(source="allowance.ambient", help_text="°C, as assumed for the period.")
    hot_spot = Figure(source="allowance.hot_spot", help_text="°C, the highest in the period at that load.")
    life_hours = Figure(source="allowance.life_hours", help_text="Of insulation, used in the period at that load.")


class AccuracySerializer(serializers.Serializer):
    """How a model fitted on earlier readings predicted the last `days`: root-mean-square errors in K."""

    quantity = serializers.CharField()
    days = serializers.IntegerField()
    fitted = serializers.ListField(child=Figure(), help_text="2 and 24 hours ahead.")
    guide = serializers.ListField(child=Figure(), help_text="The same, with the loading guide's constants.")


class LoadingSerializer(serializers.Serializer):
    transformer = serializers.CharField()
    time = serializers.DateTimeField(allow_null=True, help_text="Of the newest reading used.")
    stale = serializers.BooleanField()
    load = Figure(allow_null=True, help_text="Per unit.")
    hot_spot = Figure(allow_null=True, help_text="°C.")
    hot_spot_limit = Figure(help_text="°C, for normal cyclic loading.")
    ageing_rate = Figure(allow_null=True, help_text="1 is the normal rate.")
    since = serializers.DateTimeField(allow_null=True, help_text="From when the life used is counted.")
    hours_covered = Figure(allow_null=True, help_text="Hours with readings since then.")
    life_used_hours = Figure(allow_null=True)
    headroom = OfferSerializer(many=True)
    restriction = serializers.CharField(source="condition.restriction.key", allow_null=True)
    withheld = serializers.ListField(child=serializers.CharField(), help_text="Why no extra load is offered.")
    assumed = serializers.ListField(child=serializers.CharField())
    accuracy = AccuracySerializer(allow_null=True)


class Thermal(APIView):
    @extend_schema(responses=LoadingSerializer)
    def get(self, request: Request, code: str) -> Response:
        """The hot spot, the insulation life used, and the load that the unit can carry from now."""
        return Response(LoadingSerializer(loading_of(transformer_or_404(code))).data)


urlpatterns = [path("transformers/<str:code>/thermal/", Thermal.as_view(), name="thermal")]
