"""Digital channels in which a transformer's own protection trips."""

import re

import numpy as np

from diagnostics.waveform.parameters import LONGEST_NAME
from diagnostics.waveform.recording import Digital, Recording

# Differential, restricted earth fault, gas and pressure relays, by names that only a transformer's bear.
_OWN_PROTECTION = re.compile(
    r"87 ?[tru]\b|\b87t|t[23]wpdif|tr[23]ptdf|(xfmr|trafo|transf\w*).{0,12}\bdif|buchh?olz|sudden press|\b64ref"
    r"|pressure relief|\b(prv|prd|63|63t|63p)\b|\bдзт|\bдто|газов|\bгз\b|重瓦斯|压力释放|主变.{0,12}差动"
)
# Transformer relays also use these plain names, but so do those of lines, busbars and machines.
_ANY_DIFFERENTIAL = re.compile(r"\bi?diff?(erential)?\b|\b87n?\b|\bref\d?\b|refpn?df|refpdif|restricted e|差动")
_OTHER_DIFFERENTIAL = re.compile(
    r"\b87 ?(l|bb?\b|[gm]\b)|\b(line|bus\w*|bb|cable|feeder|gen|generator|motor)\b.{0,12}dif|母差|纵联"
)
_OTHER_PLANT = re.compile(
    rf"{_OTHER_DIFFERENTIAL.pattern}|\b87 ?[bgm]|distance|\bz(one)? ?[123]\b|reclos|\bar\b|线路|母线|距离|重合闸"
)
_TRIPS = re.compile(r"trip|\bop\b|operat|ausl|disp|сраб|откл|动作|跳|^87[rtu] ?[abc123]?$")  # or the element's own bit
_DOES_NOT = re.compile(r"bl(oc)?k|inhib|start|pkp|pick|alarm|superv|fail|enab|блок|пуск|сигн|неиспр|闭锁|启动|告警")


def own_trips(recording: Recording) -> list[str]:
    """The names of the digital channels in which such a trip comes on."""
    names = _names(recording)
    guards_other_plant = any(map(_OTHER_PLANT.search, names))
    return [
        channel.name
        for channel, name in zip(recording.digital, names, strict=True)
        if _OWN_PROTECTION.search(name) or (not guards_other_plant and _ANY_DIFFERENTIAL.search(name))
        if _TRIPS.search(name) and not _DOES_NOT.search(name) and _picks_up(channel)
    ]


def is_another_differential(recording: Recording) -> bool:
    """Whether the relay compares the ends of a line, a busbar or a machine, and of no transformer."""
    names = _names(recording)
    return any(map(_OTHER_DIFFERENTIAL.search, names)) and not any(map(_OWN_PROTECTION.search, names))


def _names(recording: Recording) -> list[str]:
    return [channel.name[:LONGEST_NAME].casefold().replace("_", " ") for channel in recording.digital]


def _picks_up(channel: Digital) -> bool:
    return bool((np.diff(channel.values.astype(np.int8)) > 0).any())
