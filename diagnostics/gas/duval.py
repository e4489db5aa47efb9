"""Duval's triangles 1 to 5 and his two pentagons: where a sample falls, and the zones for drawing."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from diagnostics.gas.fluids import TRIANGLE_3_BOUNDARIES

Point: TypeAlias = tuple[float, float]
Shares: TypeAlias = tuple[float, float, float]


def _percentages(ppm: Mapping[str, float], gases: Sequence[str]) -> list[float]:
    total = sum(ppm[gas] for gas in gases)
    return [round(100 * ppm[gas] / total, 9) for gas in gases]


def _edges(corners: Sequence[Point]) -> list[tuple[Point, Point]]:
    return list(zip(corners, [*corners[1:], corners[0]], strict=True))


@dataclass(frozen=True)
class Triangle:
    """The corners are pure `gases[0]` at bottom left, `gases[1]` at bottom right and `gases[2]` on top."""

    title: str
    gases: tuple[str, str, str]
    rule: Callable[..., str]  # takes each gas's percentage by name
    corners: tuple[tuple[str, tuple[Shares, ...]], ...]  # a zone may come in two pieces

    def zone(self, ppm: Mapping[str, float]) -> str:
        """The fault zone of gases given in ppm, none of them zero."""
        return self.rule(**dict(zip(self.gases, _percentages(ppm, self.gases), strict=True)))

    def point(self, ppm: Mapping[str, float]) -> Point:
        """Where gases given in ppm fall, on the axes of `zones` and `outline`."""
        return self._place(_percentages(ppm, self.gases))

    @property
    def zones(self) -> list[tuple[str, list[Point]]]:
        return [(name, [self._place(shares) for shares in corners]) for name, corners in self.corners]

    @property
    def outline(self) -> list[Point]:
        return [self._place(shares) for shares in ((100, 0, 0), (0, 100, 0), (0, 0, 100))]

    @staticmethod
    def _place(shares: Sequence[float]) -> Point:
        return shares[1] + shares[2] / 2, shares[2] * math.sqrt(3) / 2


def _triangle_1(d2: float, t2: float, t3: float, ch4: float, c2h4: float, c2h2: float) -> str:
    if ch4 >= 98:
        return "PD"
    if c2h2 < 4 and c2h4 < t3:
        return "T1" if c2h4 < t2 else "T2"
    if c2h4 >= t3 and c2h2 < 15:
        return "T3"
    if c2h2 >= 13 and c2h4 < d2:
        return "D1"
    return "D2" if c2h2 >= 29 or (c2h2 >= 13 and c2h4 < 40) else "DT"


def _triangle_2(ch4: float, c2h4: float, c2h2: float) -> str:
    if c2h4 >= 23:
        return "X3" if c2h2 >= 15 else "T3" if c2h4 >= 50 else "T2"
    if ch4 >= 19:
        return "X1"
    return "N" if ch4 >= 2 and c2h4 >= 6 else "D1"


def _triangle_4(h2: float, ch4: float, c2h6: float) -> str:
    if c2h6 >= 30:
        return "O" if h2 < 9 else "ND" if c2h6 >= 46 else "S"
    if c2h6 >= 24:
        return "S" if h2 >= 15 else "C"
    if ch4 >= 36:
        return "C"
    return "PD" if c2h6 < 1 and 2 <= ch4 < 15 else "S"


def _triangle_5(ch4: float, c2h4: float, c2h6: float) -> str:
    if c2h4 < 1 and 2 <= c2h6 < 15:
        return "PD"
    if c2h4 < 10:
        return "S" if 15 <= c2h6 < 54 else "O"
    bands = ((12, 35, "T2"), (14, 50, "C"), (30, 70, "C"), (math.inf, 35, "ND"))
    return next(zone if c2h4 < hot_from else "T3" for ethane_under, hot_from, zone in bands if c2h6 < ethane_under)


def _fault_triangle(title: str, d2: float, t2: float, t3: float) -> Triangle:
    """Triangles 1 and 3 differ only in the percentages of ethylene at which D2, T2 and T3 begin."""
    zones = {
        "PD": ((0, 0), (2, 0), (0, 2)),
        "T1": ((4, 0), (4, t2), (0, t2), (0, 2), (2, 0)),
        "T2": ((0, t2), (4, t2), (4, t3), (0, t3)),
        "T3": ((0, t3), (15, t3), (15, 85), (0, 100)),
        "D1": ((100, 0), (100 - d2, d2), (13, d2), (13, 0)),
        "D2": ((13, d2), (100 - d2, d2), (29, 71), (29, 40), (13, 40)),
        "DT": ((13, 0), (13, 40), (29, 40), (29, 71), (15, 85), (15, t3), (4, t3), (4, 0)),
    }
    return _acetylene_triangle(title, partial(_triangle_1, d2, t2, t3), zones)


def _acetylene_triangle(title: str, rule: Callable[..., str], zones: Mapping[str, Sequence[Point]]) -> Triangle:
    """From each zone's corners, as percentages of acetylene and ethylene."""
    corners = tuple((name, tuple((a, b, 100 - a - b) for a, b in points)) for name, points in zones.items())
    return Triangle(title, ("c2h2", "c2h4", "ch4"), rule, corners)


TRIANGLE_1 = _fault_triangle("Duval triangle 1", 23, 20, 50)
TRIANGLE_2 = _acetylene_triangle(
    "Duval triangle 2",
    _triangle_2,
    {
        "N": ((75, 6), (92, 6), (75, 23), (58, 23)),
        "D1": ((100, 0), (77, 23), (75, 23), (92, 6), (75, 6), (81, 0)),
        "X1": ((0, 0), (81, 0), (58, 23), (0, 23)),
        "T2": ((0, 23), (15, 23), (15, 50), (0, 50)),
        "T3": ((0, 50), (15, 50), (15, 85), (0, 100)),
        "X3": ((15, 23), (77, 23), (15, 85)),
    },
)
TRIANGLE_3 = {fluid: _fault_triangle("Duval triangle 3", *bounds) for fluid, bounds in TRIANGLE_3_BOUNDARIES.items()}
# fmt: off
TRIANGLE_4 = Triangle(
    "Duval triangle 4",
    ("c2h6", "ch4", "h2"),
    _triangle_4,
    (
        ("PD", ((0, 2, 98), (1, 2, 97), (1, 15, 84), (0, 15, 85))),
        ("S", ((0, 0, 100), (46, 0, 54), (46, 45, 9), (30, 61, 9), (30, 55, 15), (24, 61, 15), (24, 36, 40),
               (0, 36, 64), (0, 15, 85), (1, 15, 84), (1, 2, 97), (0, 2, 98))),
        ("C", ((0, 36, 64), (24, 36, 40), (24, 61, 15), (30, 55, 15), (30, 70, 0), (0, 100, 0))),
        ("O", ((30, 61, 9), (91, 0, 9), (100, 0, 0), (30, 70, 0))),
        ("ND", ((46, 0, 54), (91, 0, 9), (46, 45, 9))),
    ),
)
TRIANGLE_5 = Triangle(
    "Duval triangle 5",
    ("c2h6", "c2h4", "ch4"),
    _triangle_5,
    (
        ("PD", ((2, 0, 98), (15, 0, 85), (15, 1, 84), (2, 1, 97))),
        ("O", ((0, 0, 100), (2, 0, 98), (2, 1, 97), (15, 1, 84), (15, 10, 75), (0, 10, 90))),
        ("S", ((15, 0, 85), (54, 0, 46), (54, 10, 36), (15, 10, 75))),
        ("O", ((54, 0, 46), (100, 0, 0), (90, 10, 0), (54, 10, 36))),
        ("T2", ((0, 10, 90), (12, 10, 78), (12, 35, 53), (0, 35, 65))),
        ("C", ((12, 10, 78), (30, 10, 60), (30, 70, 0), (14, 70, 16), (14, 50, 36), (12, 50, 38))),
        ("T3", ((0, 35, 65), (12, 35, 53), (12, 50, 38), (14, 50, 36), (14, 70, 16), (30, 70, 0), (0, 100, 0))),
        ("T3", ((30, 35, 35), (65, 35, 0), (30, 70, 0))),
        ("ND", ((30, 10, 60), (90, 10, 0), (65, 35, 0), (30, 35, 35))),
    ),
)
# fmt: on

_AXES = [(math.cos(angle), math.sin(angle)) for angle in map(math.radians, (90, 162, 234, 306, 18))]


def contains(corners: Sequence[Point], point: Point) -> bool:
    """Whether a polygon holds a point. A point on an edge that two polygons share belongs to one of them."""
    x, y = point
    inside = False
    for start, end in _edges(corners):
        # From the lower end, so that both neighbours round the crossing alike.
        (x1, y1), (x2, y2) = (start, end) if start[1] < end[1] else (end, start)
        if y1 <= y < y2 and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1):
            inside = not inside
    return inside


def area_and_centroid(corners: Sequence[Point]) -> tuple[float, Point]:
    """Of a polygon, by the shoelace formula. The area is positive if its corners run anticlockwise."""
    area = x = y = 0.0
    for (x1, y1), (x2, y2) in _edges(corners):
        cross = x1 * y2 - x2 * y1
        area, x, y = area + cross / 2, x + (x1 + x2) * cross, y + (y1 + y2) * cross
    return area, (x / (6 * area), y / (6 * area))


@dataclass(frozen=True)
class Pentagon:
    """A sample is the centroid of the figure that its five percentages span. It is never over 34 from the middle."""

    title: str
    zones: list[tuple[str, list[Point]]]
    gases = ("h2", "c2h6", "ch4", "c2h4", "c2h2")  # anticlockwise from the top
    outline = [(40 * x, 40 * y) for x, y in _AXES]

    def figure(self, ppm: Mapping[str, float]) -> list[Point]:
        """The corners that the five gases span, each at its percentage along its own axis."""
        total = sum(ppm[gas] for gas in self.gases)
        return [
            (100 * ppm[gas] / total * x, 100 * ppm[gas] / total * y)
            for gas, (x, y) in zip(self.gases, _AXES, strict=True)
        ]

    def point(self, ppm: Mapping[str, float]) -> Point:
        """Where gases given in ppm fall, on the axes of `zones` and `outline`."""
        return area_and_centroid(self.figure(ppm))[1]

    def zone(self, ppm: Mapping[str, float]) -> str:
        """The fault zone of gases given in ppm, none of them zero."""
        point = self.point(ppm)
        return next(name for name, corners in self.zones if contains(corners, point))


_SHARED_ZONES: list[tuple[str, list[Point]]] = [
    ("PD", [(0, 33), (-1, 33), (-1, 24.5), (0, 24.5)]),
    ("D1", [(0, 40), (38, 12.4), (32, -6.1), (4, 16), (0, 1.5)]),
    ("D2", [(4, 16), (32, -6.1), (24.3, -30), (0, -3), (0, 1.5)]),
    ("S", [(0, 1.5), (-35, 3.1), (-38, 12.4), (0, 40), (0, 33), (-1, 33), (-1, 24.5), (0, 24.5)]),
]
PENTAGON_1 = Pentagon(
    "Duval pentagon 1",
    [
        *_SHARED_ZONES,
        ("T3", [(0, -3), (24.3, -30), (23.5, -32.4), (1, -32.4), (-6, -4)]),
        ("T2", [(-6, -4), (1, -32.4), (-22.5, -32.4)]),
        ("T1", [(-6, -4), (-22.5, -32.4), (-23.5, -32.4), (-35, 3.1), (0, 1.5), (0, -3)]),
    ],
)
PENTAGON_2 = Pentagon(
    "Duval pentagon 2",
    [
        *_SHARED_ZONES,
        ("T3-H", [(0, -3), (24.3, -30), (23.5, -32.4), (2.5, -32.4), (-3.5, -3)]),
        ("C", [(-3.5, -3), (2.5, -32.4), (-21.5, -32.4), (-11, -8)]),
        ("O", [(-3.5, -3), (-11, -8), (-21.5, -32.4), (-23.5, -32.4), (-35, 3.1), (0, 1.5), (0, -3)]),
    ],
)

DIAGRAMS: dict[str, Triangle | Pentagon] = {
    "triangle_1": TRIANGLE_1,
    "triangle_4": TRIANGLE_4,
    "triangle_5": TRIANGLE_5,
    "pentagon_1": PENTAGON_1,
    "pentagon_2": PENTAGON_2,
}
# Triangles 4 and 5 refine triangle 1, and mean something only after these of its answers.
APPLIES_AFTER = {"triangle_4": ("PD", "T1", "T2"), "triangle_5": ("T2", "T3")}


def diagrams_for(fluid: str) -> dict[str, Triangle | Pentagon]:
    """The diagrams that apply to a main tank, by their keys in an assessment's `methods`."""
    return DIAGRAMS if fluid == "mineral" else {"triangle_3": TRIANGLE_3[fluid]}
