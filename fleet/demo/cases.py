"""The simulated engineer's cases. Each waits for the real methods to raise its alert."""

from fleet.alerts.models import Alert
from fleet.demo.feed import ACTOR
from fleet.demo.script import FLEET
from fleet.work.cases import case_change, case_close, case_comment, case_for_alert


def cases_tell() -> None:
    stories = {unit.code: unit.story.case for unit in FLEET if unit.story.case}
    for code, story in stories.items():
        untold = Alert.objects.filter(transformer__code=code, transformer__simulated=True, transformer__cases=None)
        if alert := untold.filter(kind=story.kind).order_by("id").first():
            case = case_for_alert(alert=alert, actor=ACTOR)
            case_change(case=case, work_order=story.work_order, actor=ACTOR)
            if story.outcome:
                case_close(case=case, outcome=story.outcome, comment=story.comment, actor=ACTOR)
            else:
                case_comment(case=case, comment=story.comment, actor=ACTOR)
