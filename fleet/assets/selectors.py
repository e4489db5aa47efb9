"""Finding transformers by their codes."""

from collections.abc import Iterable

from django.db.models import Value
from django.db.models.functions import Lower
from django.db.models.lookups import Exact
from django.http import Http404

from fleet.assets.models import Transformer
from fleet.changes.sql import fetch


def transformer_or_404(code: str) -> Transformer:
    try:
        return Transformer.objects.select_related("substation").get(same_text("code", code))
    except Transformer.DoesNotExist:
        raise Http404(f"No transformer has the code {code!r}.") from None


def same_text(field: str, text: str) -> Exact:
    """Ignores letter case exactly as the unique indexes do, which `iexact` does not in every alphabet."""
    return Exact(Lower(field), Lower(Value(text.replace("\0", "?"))))


def transformer_ids(codes: Iterable[str]) -> dict[str, int]:
    """The id of each code that names a transformer. Letter case does not matter."""
    query = """SELECT sent, id FROM unnest(string_to_array(%s, chr(10))) sent
        JOIN assets_transformer ON lower(code) = lower(sent)"""
    return dict(fetch(query, "\n".join(filter(str.isprintable, set(codes))), prepare=True))
