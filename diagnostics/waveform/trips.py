"""Digital channels in which a transformer's own protection trips: the only sign in a record of a fault inside it."""

import re

import numpy as np

from diagnostics.waveform.recording import Digital, Recording

# Differential, restricted earth fault and gas relays. Line and busbar differentials (87L, 87B) are not among them.
_OWN_PROTECTION = re.compile(
    r"87 ?[tru]\b|\b87t|t[23]wpdif|(xfmr|trafo|transf\w*).{0,12}\bdif|buchh?olz|sudden press|\b64ref"
    r"|\bдзт|\bдто|газов|\bгз\b|重瓦斯|主变.{0,12}差动"
)
_TRIPS = re.compile(r"trip|\bop\b|operat|ausl|disp|сраб|откл|动作|跳")
_DOES_NOT = re.compile(r"bl(oc)?k|inhib|start|pkp|pick|alarm|superv|fail|блок|пуск|сигн|неиспр|闭锁|启动|告警")


def own_trips(recording: Recording) -> list[str]:
    return [channel.name for channel in recording.digital if _is_own_trip(channel.name) and picks_up(channel)]


def picks_up(channel: Digital) -> bool:
    return bool((np.diff(channel.values.astype(np.int8)) > 0).any())


def _is_own_trip(name: str) -> bool:
    name = name[:128].casefold().replace("_", " ")
    return bool(_OWN_PROTECTION.search(name) and _TRIPS.search(name) and not _DOES_NOT.search(name))
