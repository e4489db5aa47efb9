from collections.abc import Iterable

from django.shortcuts import get_object_or_404

from fleet.assets.models import Transformer
from fleet.changes.sql import fetch


def transformer_or_404(code: str) -> Transformer:
    return get_object_or_404(Transformer.objects.select_related("substation"), code__iexact=code.replace("\0", "?"))


def transformer_ids(codes: Iterable[str]) -> dict[str, int]:
    """The id of each code that names a transformer. Letter case does not matter."""
    storable = [code for code in set(codes) if code.isprintable()]
    query = "SELECT sent, id FROM unnest(%b::text[]) sent JOIN assets_transformer ON lower(code) = lower(sent)"
    return dict(fetch(query, storable))
