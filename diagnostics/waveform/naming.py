"""Which channels form three-phase sets, judged by their names, phase fields and units.

No list of makers' names is kept. Three channels are a set when their names are alike but for one place, and what
stands in that place spells the phases in some alphabet.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, TypeAlias

from diagnostics.waveform.parameters import LONGEST_NAME
from diagnostics.waveform.recording import Analog

Quantity: TypeAlias = Literal["current", "voltage"]

PHASES = ("a", "b", "c")
PAIRS = ("ab", "bc", "ca")

# Most telling first. Brazil writes azul, branco, vermelho; the Netherlands, clock hours.
_ALPHABETS = [
    tuple(alphabet.split())
    for alphabet in (
        "a b c",
        "l1 l2 l3",
        "r y b",
        "r w b",
        "r s t",
        "a b v",
        "u v w",
        "ж з k",
        "1 2 3",
        "x y z",
        "4 8 12",
    )
]
_LOOK_ALIKES = str.maketrans("авбсекмнортху黄绿红", "abbcekmhoptxyabc")
_COLOURS = re.compile(r"red|yellow|yel|blue|blu|white|wht")
_ATOM = re.compile(r"l[123](?!\d)|\d+|[^\W\d_]")

_UNITS: dict[Quantity, re.Pattern[str]] = {
    "current": re.compile(r"(k|m|kilo)?(a|amps?|amperes?|安培?)"),
    "voltage": re.compile(r"(k|m|kilo)?(v|b|volts?|伏特?)"),  # b: the Cyrillic В
}
_UNIT_REMARK = re.compile(r"[\W_]|pri(mary)?|sec(ondary)?|peak|pk|inst|rms|ac\b")
# Degrees, hertz, watts, vars, ohms and seconds, also as `fold` leaves their Russian forms.
_OTHER_UNITS = re.compile(r"deg.*|grad|rad|гpaд|hz|гц|[km]?(w|wh|va|var|varh|bt|ba|bap|ohms?|ω|om)|m?s")
_ANGLE = re.compile(r"(?<![a-z])[iuv]?[abc]?(ang|angle|winkel)(?![a-z])|yгoл|相角|∠")
_NAMED: dict[Quantity, re.Pattern[str]] = {
    "current": re.compile(r"curr|corr|strom|tok|电流|(?<![a-z])(3?i([abc]|pri|sec|ter|[hmlt]v|(?![a-z]{3}))|ct ?\d)"),
    "voltage": re.compile(r"volt|tens|spann|haпp|电压|(?<![a-z])3?[uv](abc|(?![a-z]{3}))"),
}
# Worked out by the relay, not measured.
_COMPUTED = re.compile(
    r"diff|bias|restr|harm|диф|topm|差流|制动|(?<![a-z])(i?dif|i?rest|i?stab|mag|ang(le)?|[iuv]?rms|i(d|op|rt)l?[abc]?)(?![a-z])"
)
_RESIDUAL = re.compile(r"3 ?[uvi][0o]|(?<![a-z])[uvi][ _]?(0|o|n|e|g|en|ne|res)(?![a-z])|零序|resid|neutral")
_OTHER_PLANT = re.compile(r"feeder|fdr|abzweig|фидер|馈线|(?<![a-z])(rem(ote)?|i?fault[abc]?)(?![a-z])|对侧")
_WINDINGS = {
    "high-voltage": re.compile(r"(?<![^\W\d_])(hv|вн)(?![^\W\d_])|高压侧"),
    "middle-voltage": re.compile(r"(?<![^\W\d_])(mv|сн)(?![^\W\d_])|中压侧"),
    "low-voltage": re.compile(r"(?<![^\W\d_])(lv|нн)(?![^\W\d_])|低压侧"),
}


@dataclass(frozen=True)
class PhaseSet:
    quantity: Quantity
    members: dict[str, int]  # "a" or "ab" to the channel's index; one of the three may be absent

    @property
    def roles(self) -> dict[str, int]:
        """Such as "current_a", each with its channel's index."""
        return {f"{self.quantity}_{phase}": index for phase, index in sorted(self.members.items())}

    @property
    def first(self) -> int:
        """The index of its first channel in the file."""
        return min(self.members.values())

    @property
    def between_phases(self) -> bool:
        """Whether these are line voltages."""
        return not self.members.keys() & set(PHASES)


def fold(text: str) -> str:
    """Lower case, with Cyrillic letters as the Latin ones that they look like."""
    return unicodedata.normalize("NFKC", text).casefold().translate(_LOOK_ALIKES)


def quantity_of(channel: Analog) -> Quantity | None:
    """By the unit or, if that says nothing, by the name. None for anything else."""
    if _is_another_quantity(channel):
        return None
    unit = _UNIT_REMARK.sub("", fold(channel.unit))
    if quantity := next((quantity for quantity, pattern in _UNITS.items() if pattern.fullmatch(unit)), None):
        return quantity
    return next((quantity for quantity, named in _NAMED.items() if named.search(fold(channel.name))), None)


def can_be(channel: Analog, quantity: str) -> bool:
    """Whether the channel may be taken as a current or a voltage. One that says nothing of itself may be either."""
    return quantity_of(channel) in (quantity, None) and not _is_another_quantity(channel)


def _is_another_quantity(channel: Analog) -> bool:
    unit = _UNIT_REMARK.sub("", fold(channel.unit))
    return bool(_OTHER_UNITS.fullmatch(unit) or "°" in channel.unit or _ANGLE.search(fold(channel.name)))


def unit_factor(channel: Analog) -> float | None:
    """What turns the channel's values into amperes or volts. None for per-unit and unnamed units."""
    unit = _UNIT_REMARK.sub("", fold(channel.unit))
    match = _UNITS["current"].fullmatch(unit) or _UNITS["voltage"].fullmatch(unit)
    return {None: 1.0, "k": 1e3, "kilo": 1e3, "m": 1e-3}[match[1]] if match else None


def is_primary(channels: Sequence[Analog]) -> bool:
    """Whether there are channels, and the file takes them all to primary amperes or volts."""
    return bool(channels) and all(channel.to_primary and unit_factor(channel) for channel in channels)


def winding_of(channel: Analog) -> str:
    """The winding that the channel's name points to, or ""."""
    text = f"{channel.name} {channel.circuit}".casefold()
    return next((winding for winding, pattern in _WINDINGS.items() if pattern.search(text)), "")


def without_winding(channel: Analog) -> str:
    """What the names of one transformer's windings have in common."""
    text = f"{channel.name} {channel.circuit}".casefold()
    return re.sub("|".join(pattern.pattern for pattern in _WINDINGS.values()), "", text)


def names_other_plant(channel: Analog) -> bool:
    """Whether the name points to a feeder, the far end of a line, or a simulation's own fault branch."""
    return bool(_OTHER_PLANT.search(f"{channel.name} {channel.circuit}".casefold())) and not winding_of(channel)


def is_computed(channel: Analog) -> bool:
    """Whether the relay worked the channel out, as it does a differential current or an RMS value."""
    return bool(_COMPUTED.search(fold(channel.name)))


def is_residual(channel: Analog) -> bool:
    """Whether the name is that of a measured neutral or zero-sequence quantity."""
    return bool(_RESIDUAL.search(fold(channel.name))) and not is_computed(channel)


def phase_sets(channels: Sequence[Analog]) -> list[PhaseSet]:
    """Every set of phase currents or voltages, in file order."""
    sets = []
    for quantity in _UNITS:
        free = {index: channel for index, channel in enumerate(channels) if quantity_of(channel) == quantity}
        sets += [PhaseSet(quantity, members) for members in _group(free, quantity)]
    return sorted(sets, key=lambda found: found.first)


_Reading: TypeAlias = tuple[int, tuple[str, ...], str]  # how telling, the rest of the name, the phase
_BY_FIELD = 8  # the phase field counts for less than letters in the name, and for more than bare digits


def _group(free: dict[int, Analog], quantity: Quantity) -> Iterator[dict[str, int]]:
    """Lettered neighbours first, then other whole sets, then pairs from which the third phase follows."""
    counted = list(_numbered(free)) if quantity == "current" else []
    for from_zero, members in counted:
        if from_zero:  # or 1, 2 and 3 would pass for the phases in the wrong places
            yield members
            free = {index: channel for index, channel in free.items() if index not in members.values()}
    readings: dict[tuple[int, bool, bool], list[tuple[int, tuple[str, ...], str]]] = {}
    for index, channel in free.items():
        for rank, rest, phase in _readings(channel, quantity):
            # The second try ignores numbers, for names such as F1-IA, F2-IB and F3-IC.
            for loose, key in ((False, rest), (True, tuple(atom for atom in rest if not atom.isdigit()))):
                readings.setdefault((rank, phase in PHASES, loose), []).append((index, key, phase))
    for attempt in ("neighbours", "whole", "pairs"):
        usable = {index for index, channel in free.items() if attempt != "pairs" or not is_residual(channel)}
        for (rank, _, _), found in sorted(readings.items()):
            # In I1_1 to I3_3 either digit could be the phase. A set's channels lie together.
            for members in sorted(_runs(reading for reading in found if reading[0] in usable), key=_span):
                indexes = set(members.values())
                fits = len(indexes) == 3 or (attempt == "pairs" and _is_usable_pair(members, quantity))
                if attempt == "neighbours":
                    fits = fits and rank < _BY_FIELD and _span(members) <= 4
                if fits and len(indexes & usable) == len(members):
                    yield members
                    usable -= indexes
                    free = {index: channel for index, channel in free.items() if index not in indexes}
    yield from (members for _, members in counted if free.keys() >= set(members.values()))


def _span(members: dict[str, int]) -> int:
    return max(members.values()) - min(members.values())


def _numbered(channels: dict[int, Analog]) -> Iterator[tuple[bool, dict[str, int]]]:
    """Six or nine neighbours that are only counted, as I1 to I6, CH0 to CH5 or I11 to I23 are, go in threes.

    Each set comes with whether the count starts from 0.
    """
    alike: dict[str, list[int]] = {}
    for index, channel in channels.items():
        if re.search(r"\d", name := fold(channel.name[:LONGEST_NAME])):
            alike.setdefault(re.sub(r"\d+", "", name), []).append(index)
    for run in alike.values():
        if len(run) in (6, 9) and run[-1] - run[0] < len(run):
            counts = [int(re.findall(r"\d+", fold(channels[index].name[:LONGEST_NAME]))[-1]) for index in run[:3]]
            yield from (
                (counts == [0, 1, 2], dict(zip(PHASES, run[at : at + 3], strict=True))) for at in range(0, len(run), 3)
            )


def _runs(readings: Iterable[tuple[int, tuple[str, ...], str]]) -> list[dict[str, int]]:
    """Channels whose names are otherwise alike, in file order. A phase that comes again starts another set."""
    filling: dict[tuple[str, ...], list[dict[str, int]]] = {}
    for index, rest, phase in readings:
        runs = filling.setdefault(rest, [{}])
        if phase in runs[-1]:
            runs.append({})
        runs[-1][phase] = index
    return [run for runs in filling.values() for run in runs]


def _is_usable_pair(members: dict[str, int], quantity: Quantity) -> bool:
    if quantity == "current":
        return members.keys() == {"a", "c"}
    return len(members) == 2 and members.keys() <= set(PAIRS)


def _readings(channel: Analog, quantity: Quantity) -> Iterator[_Reading]:
    """Every way in which the channel could be one phase of a set."""
    atoms = _atoms(channel.name)
    # Digits count as phases in I1 or "Phase 1", but not in CH1.
    is_named = _NAMED[quantity].search(fold(channel.name)) or re.search("ph|fas", fold(channel.name))
    for rank, alphabet in enumerate(_ALPHABETS if is_named else _ALPHABETS[:_BY_FIELD]):
        for width, phase, spelling in _spellings(alphabet, quantity):
            places = [at for at in range(len(atoms)) if atoms[at : at + width] == spelling]
            # Some names give the phase twice, as "BUS A - LINE A" does.
            for chosen in (*combinations(places[-4:], 1), *combinations(places[-4:], 2)):
                hidden = {at + step for at in chosen for step in range(width)}
                rest = tuple("*" if at in hidden else atom for at, atom in enumerate(atoms))
                yield rank + (rank >= _BY_FIELD and width == 1), rest, phase
    field = _atoms(channel.phase)
    for alphabet in _ALPHABETS:
        for width, phase, spelling in _spellings(alphabet, quantity):
            if field in (spelling, (*spelling, "n"), (*spelling, "g"), (*spelling, "e")):
                yield _BY_FIELD, (str(width) + alphabet[2],), phase


def _atoms(text: str) -> tuple[str, ...]:
    atoms = _ATOM.findall(_COLOURS.sub(lambda colour: colour[0][0], fold(text[:LONGEST_NAME])))
    split = re.sub(r"l([123]) ([123])\b", r"l\1 l\2", " ".join(atoms))
    return tuple(re.sub(r"(?<=[uvl] )([123])([123])\b", r"\1 \2", split).split())  # U12 lies between phases 1 and 2


def _spellings(alphabet: tuple[str, ...], quantity: Quantity) -> Iterator[tuple[int, str, tuple[str, ...]]]:
    if quantity == "voltage" and alphabet[2] != "v":  # or VA and VB would lie between phases
        for first, pair in enumerate(PAIRS):
            letters = (alphabet[first], alphabet[(first + 1) % 3])
            yield 2, pair, letters
            yield 2, pair, letters[::-1]  # the sign is settled from the signal
    for phase, letter in zip(PHASES, alphabet, strict=True):
        yield 1, phase, (letter,)
