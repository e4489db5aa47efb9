"""A serializer that refuses unknown fields."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from rest_framework import serializers


class StrictSerializer(serializers.ModelSerializer):
    """Refuses a field that it does not know, which would otherwise be dropped unseen, and lists a field's choices."""

    def get_fields(self) -> dict[str, serializers.Field]:
        fields = super().get_fields()
        for field in fields.values():
            if isinstance(field, serializers.ChoiceField):
                advice = f"Use one of: {', '.join(map(str, field.choices))}."
                field.error_messages = {**field.error_messages, "invalid_choice": advice}
        return fields

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := [name for name in data if name not in self.fields]):
            raise serializers.ValidationError({name: [self._no_such_field(name)] for name in unknown[:10]})
        return super().to_internal_value(data)

    def _no_such_field(self, name: str) -> str:
        close = get_close_matches(name.lower(), list(self.fields), n=1)
        return f"There is no such field. {f'Did you mean {close[0]}?' if close else '/api/v1/docs/ lists them.'}"
