from fleet.changes.feed import record_changes
from fleet.work.models import Case


def note(case: Case, what: str, actor: object = "", comment: str = "") -> None:
    """Every change to a case comes through here, so its timeline and the change feed miss none."""
    case.timeline.create(what=what, actor=str(actor), comment=comment)
    record_changes("case", [(case.id, case.transformer_id)])
