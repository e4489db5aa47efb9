"""Transformers as files name them: by code, however it is punctuated, or by serial number."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from fleet.formats.tabular.headers import words

# How a site numbers its transformers: T2, TX-2, BRK_GT2A, Trafo 2. It marks a code even if no such unit is set up.
_DESIGNATION = re.compile(
    r"(?<![^\W_])(?:[agsu]?t|tr|trf|tx|tf|xf|xfmr|gsu|trafo|transformer|bank|unit)[\s_#-]?(\d{1,3}[a-d]?)(?![^\W_])",
    re.IGNORECASE,
)


def spelling(name: str) -> str:
    """The same for `BRK-T1`, `brk_t1` and `BRKT1`, but not for `T1-1` and `T11`."""
    return "".join(f"{word}." if word.isdigit() else word for word in words(name))


def designation(name: str) -> re.Match[str] | None:
    """The first part of a name that numbers a transformer. Its group is the number."""
    return _DESIGNATION.search(name)


class Register:
    """The site's transformers. Each list is fetched only if a file needs it."""

    def __init__(
        self, codes: Callable[[], Iterable[str]] = list, ids: Callable[[], Iterable[tuple[str, str]]] = list
    ) -> None:
        """`ids` gives each serial number, or id in another system, with its transformer's code."""
        self._codes, self._ids = codes, ids

    def by_code(self, name: str) -> str:
        """The code that a name spells, or "" if that is no transformer's or could be several."""
        return name and (self._exact.get(name.lower()) or self._spelled.get(spelling(name), ""))

    def by_id(self, name: str) -> str:
        return name and self._identified.get(spelling(name), "")

    def find(self, name: str) -> str:
        return self.by_code(name) or self.by_id(name)

    def is_elsewhere(self, site: str, code: str) -> bool:
        """Beside `BRK-T1`, a `BRK-T3` that is not set up is not the transformer `T3`."""
        numbered = designation(code)
        return bool(numbered and not numbered.start()) and spelling(site) in self._sites

    @cached_property
    def _sites(self) -> set[str]:
        """The words that go before the number in codes."""
        before = (words(code[: found.start()]) for code in self._exact.values() if (found := designation(code)))
        return {spelling(word) for said in before for word in said[-1:]}

    @cached_property
    def _exact(self) -> dict[str, str]:
        return {code.lower(): code for code in self._codes()}

    @cached_property
    def _spelled(self) -> dict[str, str]:
        return _unique((code, code) for code in self._exact.values())

    @cached_property
    def _identified(self) -> dict[str, str]:
        return _unique(self._ids())


def _unique(named: Iterable[tuple[str, str]]) -> dict[str, str]:
    found = defaultdict(set)
    for name, code in named:
        found[spelling(name)].add(code)
    return {name: codes.pop() for name, codes in found.items() if name and len(codes) == 1}
