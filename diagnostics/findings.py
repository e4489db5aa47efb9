"""What a method concluded about a transformer."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

Kind: TypeAlias = Literal["sensor", "thermal", "gas", "data", "limit", "report", "recording", "outlook"]
# `info` is shown on the unit's page and opens no alert.
Severity: TypeAlias = Literal["info", "warning", "critical"]

SEVERITY_RANK = {"info": 0, "warning": 1, "critical": 2}


@dataclass(frozen=True)
class Finding:
    """One episode of one condition.

    `condition` and `raised` identify it. Its type, severity and texts may change as evidence builds, and `cleared` is
    set when it ends. A unit has at most one open finding for each condition.

    `diagnostics.condition` reads these keys of `evidence`, where a method gives them: `defect`, a few words for what is
    proven to make the unit unfit for service; `suspect`, while it rests on a doubtful sample; `due`, the ISO date for
    its action; `too_hot`, while a thermal finding calls for less load; `bubbles_at`, the hot spot in °C at which
    wet paper would give off bubbles; and `component`.
    """

    condition: str  # such as "sensor:winding_temp_b"; the same however the episode is later typed
    kind: Kind
    type: str
    channel: str  # empty when it concerns the whole unit
    severity: Severity
    started: int  # when the abnormal behaviour is thought to have begun
    raised: int  # the time of the data that decided it
    summary: str  # one sentence for a dispatcher: what was seen, with its values
    action: str  # one or two sentences: what to do
    model: str  # the method and its version, such as "pt-tnnet/1"
    cleared: int | None = None
    evidence: dict[str, Any] = field(default_factory=dict)  # plain JSON values, no NaN
