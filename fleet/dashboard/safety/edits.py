"""Forms that change something stored, and so could overwrite what was saved after they were opened."""

import json
from contextlib import suppress
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.html import format_html

SHOWN = "shown"


class EditForm(forms.Form):
    """Carries the values that it was opened with. If they are out of date it is invalid, and comes back merged.

    Give it what is stored as its `instance` or `initial`, on POST too, and put `{{ form.shown }}` in the page.
    """

    is_new = False  # it adds something, so its initial values are only suggestions

    def shown(self) -> str:
        if self.is_new:
            return ""
        return format_html('<input type="hidden" name="{}" value="{}">', SHOWN, json.dumps(self._stored()))

    def full_clean(self) -> None:
        changes = self._merge() if self.is_bound else []
        super().full_clean()
        if changes:
            self.add_error(
                None,
                f"This was changed after you opened the page, so nothing was saved. {' '.join(changes)} "
                "What you changed is still in the form. Check it, and save again.",
            )

    def _merge(self) -> list[str]:
        """Gives each field that was left alone its newer value, and describes all that are newer."""
        opened = None
        with suppress(ValueError, RecursionError):
            opened = json.loads(self.data.get(SHOWN, ""))
        if not isinstance(opened, dict):
            return []
        newer = {name: now for name, now in self._stored().items() if now != opened.get(name, [])}
        merged = QueryDict(mutable=True)
        merged.update(self.data)
        for name, now in newer.items():
            if _texts(self[name], self[name].data) == opened.get(name, []):
                merged.setlist(self[name].html_name, now)
        self.data = merged
        return [f"{self[name].label} is now {_in_words(self[name], now)}." for name, now in newer.items()]

    def _stored(self) -> dict[str, list[str]]:
        return {field.name: _texts(field, field.field.prepare_value(field.initial)) for field in self}


class ModelEditForm(EditForm, forms.ModelForm):
    pass


def _texts(field: forms.BoundField, value: Any) -> list[str]:
    """What a browser sends for this value."""
    if isinstance(field.field.widget, forms.CheckboxInput):
        return ["on"] if value else []
    written = field.field.widget.format_value(value)
    texts = written if isinstance(written, list) else [written or ""]
    return sorted(filter(None, ("\n".join(str(text).strip().splitlines()) for text in texts)))


def _in_words(field: forms.BoundField, texts: list[str]) -> str:
    if isinstance(field.field.widget, forms.CheckboxInput):
        return "ticked" if texts else "not ticked"
    labels = {str(value): label for value, label in getattr(field.field.widget, "choices", ())}
    return ", ".join(f"“{labels.get(text, text)}”" for text in texts) or "empty"
