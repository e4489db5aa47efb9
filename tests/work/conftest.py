import pytest

from tests.alerts.delivery.conftest import relay, relay_at  # noqa: F401
from tests.condition.conftest import new_unit, unit  # noqa: F401
from tests.condition.troubled import ARCING, CLEAN


@pytest.fixture
def gassing(unit):  # noqa: F811
    """A unit with a critical alert from its laboratory's gases, and a case on it."""
    unit.report(200, **CLEAN)
    unit.report(5, **ARCING)
    (alert,) = unit.alerts()
    case = unit.post("cases/", {"transformer": "T1", "title": "Arcing", "alerts": [alert["id"]]})
    unit.case = f"cases/{case['id']}/"
    unit.read = lambda path: unit.api.get(f"/api/v1/{path}").json()
    return unit
