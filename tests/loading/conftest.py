from tests.condition.conftest import new_unit, unit  # noqa: F401
