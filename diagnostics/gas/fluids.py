"""The insulating fluids, and how their gases differ from those of mineral oil."""

from diagnostics.gas.sample import JUDGED_GASES

FLUID_NAMES = {
    "mineral": "Mineral oil",
    "natural_ester": "Natural ester",
    "sunflower_ester": "Natural ester, high-oleic sunflower",
    "synthetic_ester": "Synthetic ester",
    "ester": "Ester, kind not known",
    "silicone": "Silicone",
}

# The 90th percentiles of IEEE C57.155 for esters, and the thresholds of C57.146 for silicone, in ppm. Natural ester is
# soybean. C57.155 gives none for carbon dioxide, so that of sealed mineral-oil units stands in.
TYPICAL = {
    "natural_ester": dict(zip(JUDGED_GASES, (112, 20, 232, 18, 1, 161, 9000), strict=True)),
    "sunflower_ester": dict(zip(JUDGED_GASES, (35, 25, 58, 16, 0, 497, 9000), strict=True)),
    "synthetic_ester": dict(zip(JUDGED_GASES, (64, 104, 124, 150, 13, 1344, 9000), strict=True)),
    "silicone": dict(zip(JUDGED_GASES, (200, 100, 30, 30, 1, 3000, 30_000), strict=True)),
}
# An ester of unknown kind is unusual only if it would be in any of them, except that acetylene is never excused.
TYPICAL["ester"] = {
    gas: max(levels[gas] for fluid, levels in TYPICAL.items() if fluid != "silicone") for gas in JUDGED_GASES
} | {"c2h2": 1}
# Neither standard has a 95th percentile. In mineral oil it is about this multiple of the 90th.
HIGH_MULTIPLE = 2

# The percentages of ethylene that part D1 from D2, T1 from T2 and T2 from T3 in Duval's triangle 3.
TRIANGLE_3_BOUNDARIES = {
    "natural_ester": (25, 43, 63),
    "sunflower_ester": (20, 52, 82),
    "synthetic_ester": (26, 39, 68),
    "ester": (25, 43, 63),
    "silicone": (9, 16, 46),
}
