"""The channels that the temperature diagnosis reads, and the codes in which it says what became of them."""

from collections.abc import Iterable

from diagnostics.load import CURRENTS
from diagnostics.thermal.inputs import VOLTAGES

SENSORS = ("winding_temp_a", "winding_temp_b", "winding_temp_c", "winding_temp", "top_oil_temp", "tap_changer_temp")
# What a sensor measures: the place in SENSORS of its channel, or of the one that a user's own channel is like.
PHASE_A, PHASE_B, PHASE_C, WINDING, TOP_OIL, TAP_CHANGER = range(6)
MOST_SENSORS = 12  # of any further windings, the hottest shares the last place

AMBIENT, SITE_AMBIENT = "ambient_temp", "site_ambient"
INPUTS = (
    AMBIENT,
    "load",
    "active_power",
    "reactive_power",
    "apparent_power",
    *CURRENTS,
    VOLTAGES[0],
    "fans_on",
    "energised",
    SITE_AMBIENT,
)
AIR, LOAD, ACTIVE, REACTIVE, APPARENT, CURRENT, _, _, VOLTAGE, FANS, ENERGISED, SITE, OTHER = range(13)
TRACKS = OTHER + 2  # two more channels of any kind help to tell a frozen feed from a calm one

FAULT_TYPES = ("", "spike", "bias", "drift", "stuck", "dropout")
# How a channel is thought to stand. The first five after SOUND are its faults.
SOUND, SPIKE, BIAS, DRIFT, STUCK, DROPOUT, JUMPED, HOT = range(8)

# What became of one reading.
UNJUDGED = 0  # the row brought no temperature
TRUSTED = 1
BELIEVED = 2  # it jumped, or is above what the other signals explain, and stands as measured
WITHHELD = 3  # probably a spike, but upward: it stands until the next readings prove that it was one
LOW = 4  # faulty, and below the truth: no estimate may go under it
FAULTY = 5
DEAD = 6  # no temperature at all, such as the 0 of a broken circuit
MISSING = 7


def listed(words: Iterable[str]) -> str:
    """As a sentence would: "a, b and c"."""
    *most, last = words
    return f"{', '.join(most)} and {last}" if most else last
