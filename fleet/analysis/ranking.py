"""How far a unit's stored ranking can be relied on."""

from typing import Literal

from fleet.assets.models import Transformer
from fleet.changes.models import Due


def ranking_state(transformer: Transformer) -> Literal["current", "pending", "failed"]:
    if transformer.failures.filter(topic="ranking").exists():
        return "failed"
    return "pending" if Due.objects.filter(topic="ranking", transformer_id=transformer.id).exists() else "current"
