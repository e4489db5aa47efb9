"""Serializer fields that several endpoints share."""

from typing import Any

from rest_framework import serializers

from diagnostics.series import to_datetime
from fleet.assets.models import Transformer
from fleet.assets.selectors import same_text


class Micros(serializers.DateTimeField):
    """A time that is kept in microseconds."""

    def to_representation(self, value: Any) -> Any:
        return super().to_representation(to_datetime(value))


class TransformerCode(serializers.CharField):
    """Takes a code in any letter case, and gives its transformer."""

    def run_validation(self, data: Any = serializers.empty) -> Any:
        unit = Transformer.objects.filter(same_text("code", super().run_validation(data))).first()
        if not unit:
            raise serializers.ValidationError("No transformer has this code.")
        return unit
