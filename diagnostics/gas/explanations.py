"""What else a main tank's gases may mean: stray gassing, a leak from the tap changer, or paper in a fault."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal, TypeAlias

from diagnostics.gas import duval
from diagnostics.gas.growth import (
    HELD_FACTOR,
    JUMP_FACTOR,
    LONE_JUMP_FACTOR,
    SCATTER,
    TRACE_ACETYLENE,
    Rise,
    Run,
    baseline,
)
from diagnostics.gas.ieee import TABLE_3, Norms
from diagnostics.gas.levels import EXTREME_CHANGES, dangerous_level
from diagnostics.gas.sample import FAULT_GASES, TAP_CHANGER_ACETYLENE, GasSample, years_between
from diagnostics.gas.trend import SHARED_OIL_ACETYLENE
from diagnostics.series import DAY, YEAR

Explanation: TypeAlias = Literal["stray_gassing", "tap_changer_leak", "paper_involved"]

# IEC 60599: acetylene over twice the hydrogen suggests the tap changer, which can leave up to 280 ppm in the tank.
LEAK_RATIO, MOST_LEAKED = 2, 280
# CO2/CO under this suggests paper in a fault, also IEC 60599.
PAPER_RATIO = 3
# So does CO2/CO over this, with that many ppm of CO2, suggest mild overheating.
MILD_RATIO, MUCH_CO2 = 10, 10_000
# The rest are our own figures.
FASTEST_LEAK = 100  # ppm of acetylene a year
SHORTEST_LEAK = 80 * DAY  # over less, a leak cannot be told from a flashover
LEAK_SOURCE = 5  # how many times the tank's acetylene the tap changer must hold, to be its source
TAP_CHANGER_ETHYLENE = 0.6  # the most that comes with each ppm of a healthy tap changer's acetylene
LEAST_ARC_HYDROGEN = 20  # ppm. Half the rise that IEEE allows, since acetylene has to bear it out
LEAST_FURAN_RISE = 0.3  # ppm of 2-FAL
# Shares of hydrogen, methane and ethane together. More methane or ethylene means heat; without ethane it may be PD.
STRAY_METHANE, STRAY_ETHYLENE, STRAY_ETHANE = 0.3, 0.05, 0.1
STRAY_ACETYLENE = 1  # ppm; more needs an arc or hot metal
LEVELLED = 0.5  # of its fastest speed, at which gassing has levelled off
STRAY_GASES = ("h2", "ch4", "c2h6")
STRAY_YEARS = 10  # by which age a unit's oil has made its stray gas
STRAY_UNPROVEN = 0.5  # of a dangerous level, above which gas must be seen to level off
NATURAL_ESTERS = ("natural_ester", "sunflower_ester", "ester")


def _grew_slowly(samples: Sequence[GasSample], ppm_per_year: float) -> bool:
    """Whether the last step of acetylene is one that a tap changer could make. It never gives a jump."""
    before = max(samples[-2].ppm["c2h2"], baseline(samples[:-1], "c2h2"))
    made = ppm_per_year * years_between(samples[-2], samples[-1])
    return samples[-1].found("c2h2") <= SCATTER * before + made + EXTREME_CHANGES["c2h2"]


def _gained(run: Run, gas: str, factor: float) -> float:
    """The ppm by which the last sample stands above those before it, or 0 if by less than that factor."""
    samples = run.of_gas(gas)
    if len(samples) < 2 or gas not in run.samples[-1].ppm:
        return 0.0
    before, now = baseline(samples[:-1], gas), samples[-1].found(gas)
    return now - before if now >= factor * before else 0.0


def _came_with_hydrogen(run: Run) -> bool:
    """Whether acetylene and hydrogen have jumped together, as after an arc, though hydrogen may still be typical."""
    return (
        _gained(run, "h2", LONE_JUMP_FACTOR) >= LEAST_ARC_HYDROGEN
        and _gained(run, "c2h2", JUMP_FACTOR) >= EXTREME_CHANGES["c2h2"]
    )


def is_shared_acetylene(run: Run) -> bool:
    """Whether a tap changer that shares the tank's oil by design accounts for the acetylene."""
    samples = run.of_gas("c2h2")
    if (
        "c2h2" not in run.samples[-1].ppm
        or samples[-1].found("c2h2") > TAP_CHANGER_ACETYLENE
        or _came_with_hydrogen(run)
    ):
        return False
    return len(samples) < 2 or samples[-1].time is None or _grew_slowly(samples, SHARED_OIL_ACETYLENE.ppm_per_year)


def without_tap_changer(sample: GasSample) -> GasSample:
    """The sample less its acetylene, and the ethylene that a tap changer makes along with that."""
    ppm = {gas: level for gas, level in sample.ppm.items() if gas != "c2h2"}
    if "c2h4" in ppm and "c2h2" in sample.ppm:
        ppm["c2h4"] = max(ppm["c2h4"] - TAP_CHANGER_ETHYLENE * sample.found("c2h2"), 0.0)
    return replace(sample, ppm=ppm)


def is_leak(run: Run, risen: Sequence[Rise], tap_changer: GasSample | None, shares_oil: bool) -> bool:
    """Acetylene that creeps in without the hydrogen that an arc in the tank would make.

    The ratio alone excuses nothing. The acetylene must have been there before, or the tap changer must be known to be
    a source of it.
    """
    samples, ppm = run.of_gas("c2h2"), run.samples[-1].for_ratios()
    if len(samples) < 2 or "c2h2" not in ppm or "h2" not in ppm:
        return False
    acetylene = ppm["c2h2"]
    if not (max(LEAK_RATIO * ppm["h2"] - 1e-9, TRACE_ACETYLENE) < acetylene <= MOST_LEAKED):
        return False
    if ppm.get("c2h4", 0) - samples[0].ppm.get("c2h4", 0) > acetylene:
        return False
    if _gained(run, "c2h4", LONE_JUMP_FACTOR) > _gained(run, "c2h2", 1) and any(r.gas == "c2h4" for r in risen):
        return False
    if _came_with_hydrogen(run) or any(rise.gas in ("h2", "ch4", "c2h6") for rise in risen):
        return False
    if years_between(samples[0], samples[-1]) < SHORTEST_LEAK / YEAR or not _grew_slowly(samples, FASTEST_LEAK):
        return False
    if tap_changer and "c2h2" in tap_changer.ppm:
        return tap_changer.found("c2h2") >= LEAK_SOURCE * acetylene
    crept = all(_grew_slowly(samples[:end], FASTEST_LEAK) for end in range(2, len(samples)))
    return crept and (shares_oil or samples[-2].found("c2h2") > TRACE_ACETYLENE)


def is_stray_gassing(run: Run, norms: Norms) -> bool:
    """Hydrogen and ethane that oil gives off by itself when new or newly treated, ever more slowly."""
    ppm = run.samples[-1].for_ratios()
    if any(gas not in ppm or ppm[gas] >= dangerous_level(norms.fluid, gas) for gas in FAULT_GASES):
        return False
    cool = ppm["h2"] + ppm["ch4"] + ppm["c2h6"]
    if run.samples[-1].found("c2h2") > STRAY_ACETYLENE or ppm["ch4"] > STRAY_METHANE * cool:
        return False
    if ppm["c2h4"] > min(STRAY_ETHYLENE * cool, norms.levels("c2h4")[0]):
        return False
    only_ethane = all(ppm[gas] <= norms.levels(gas)[0] for gas in ("h2", "ch4"))
    if norms.fluid in NATURAL_ESTERS and ppm["c2h6"] > ppm["h2"] and only_ethane:
        return True  # their linolenic acid gives off ethane at any age
    if norms.fluid == "mineral" and duval.TRIANGLE_4.zone(ppm) not in ("S", "ND"):
        return False
    speeds = _speeds(run)
    if len(speeds) >= 3 and max(speeds[-2:]) <= max(speeds[:-2]) and speeds[-1] <= LEVELLED * max(speeds):
        return _began_fresh(run, norms)
    if _has_resumed(run, speeds) or any(
        ppm[g] >= STRAY_UNPROVEN * dangerous_level(norms.fluid, g) for g in ("h2", "ch4")
    ):
        return False
    young = norms.age is not None and norms.age < STRAY_YEARS
    unhurried = speeds[-1] <= JUMP_FACTOR * max(speeds[:-1]) if len(speeds) > 1 else bool(speeds) or young
    return ppm["c2h6"] >= STRAY_ETHANE * cool and unhurried and _began_fresh(run, norms)


def _has_resumed(run: Run, speeds: Sequence[float]) -> bool:
    """Whether gassing that had levelled off has begun again, by more than scatter. Stray gassing happens once."""
    levelled = any(speed <= LEVELLED * max(speeds[:index]) for index, speed in enumerate(speeds[:-1]) if index)
    return levelled and any(_gained(run, gas, HELD_FACTOR) >= TABLE_3[gas][0] for gas in STRAY_GASES)


def _began_fresh(run: Run, norms: Norms) -> bool:
    """Whether the gassing can date from new oil. One that starts after years of quiet is something else."""
    if run.removed or (norms.age is not None and norms.age < STRAY_YEARS):
        return True
    speeds = _speeds(run)
    return norms.age is None and bool(speeds) and speeds[0] > 0 and JUMP_FACTOR * speeds[0] >= max(speeds)


def _speeds(run: Run) -> list[float]:
    """The ppm a year of hydrogen, methane and ethane together, between samples."""
    samples = [sample for sample in run.samples if all(gas in sample.ppm for gas in STRAY_GASES)]
    return [
        sum(later.found(gas) - earlier.found(gas) for gas in STRAY_GASES) / years
        for earlier, later in pairwise(samples)
        if (years := years_between(earlier, later)) > 0
    ]


def paper_sign(run: Run, norms: Norms, risen: Sequence[Rise]) -> str:
    """What shows that paper is being scorched, in words, or nothing. CO2/CO is also taken from the new gas alone."""
    latest = run.samples[-1]
    rise = next((rise for rise in risen if rise.gas == "co" and rise.kind != "doubtful"), None)
    furans = [sample.furan_2fal for sample in run.samples if sample.furan_2fal is not None][-3:]
    if "co" in latest.ppm and "co2" in latest.ppm and latest.found("co") > norms.levels("co")[0]:
        ppm = latest.for_ratios()
        if (ratio := ppm["co2"] / ppm["co"]) < PAPER_RATIO and not run.is_steady("co"):
            return f"CO2/CO is {ratio:.1f}, below {PAPER_RATIO}"
        earlier = [s.ppm["co2"] for s in run.samples if rise and s.time == rise.since and "co2" in s.ppm]
        if rise and earlier and ppm["co2"] - earlier[0] < PAPER_RATIO * (rise.now - rise.before):
            return f"CO2/CO in the new gas is below {PAPER_RATIO}"
    if rise and rise.kind != "jump" and rise.now > norms.levels("co")[1]:
        return "Carbon monoxide is high and rising"
    doubled = len(furans) > 1 and furans[-1] >= max(JUMP_FACTOR * furans[0], furans[0] + LEAST_FURAN_RISE)
    if doubled and latest.furan_2fal is not None and risen:
        return f"2-FAL rose from {furans[0]:g} to {furans[-1]:g} ppm"
    return ""
