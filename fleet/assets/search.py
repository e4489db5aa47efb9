"""Finding and ordering transformers as people expect to."""

import re
from functools import lru_cache
from typing import TypeVar

from django.db.models import F, Func, QuerySet, TextField, Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan

Rows = TypeVar("Rows", bound=QuerySet)

MOST_WORDS = 8
IDENTIFYING = ("code", "name", "substation__name", "serial_number")


class _Folded(Func):
    """Texts joined, in lower case and without accents. Unicode does not decompose the letters that are translated."""

    template = (
        "(SELECT CASE WHEN octet_length(t) = length(t) THEN t ELSE "
        "replace(translate(regexp_replace(normalize(t, NFKD), '[\u0300-\u036f]', '', 'g'), 'øłđı', 'oldi'), 'ß', 'ss') "
        "END FROM lower(concat_ws(' ', %(expressions)s)) t)"
    )
    output_field = TextField()


class _Values(Func):
    template = "translate(jsonb_path_query_array(%(expressions)s, '$.*')::text, '[]\",', '')"
    output_field = TextField()


def matching(rows: Rows, words: str, via: str = "", also: tuple[str, ...] = ()) -> Rows:
    """The rows with every word in their transformer, which `via` leads to, or in the fields named in `also`."""
    text = _Folded(*(F(via + name) for name in IDENTIFYING), _Values(f"{via}external_ids"), *map(F, also))
    for word in words.replace("\0", "").split()[:MOST_WORDS]:
        rows = rows.filter(GreaterThan(StrIndex(text, _Folded(Value(word))), 0))
    return rows


@lru_cache(maxsize=200_000)
def natural(text: str) -> str:
    """A key that sorts T99 before T100."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold())
