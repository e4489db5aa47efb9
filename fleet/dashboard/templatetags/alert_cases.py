from typing import Any

from django import template

from fleet.alerts.models import Alert
from fleet.work.models import Case

register = template.Library()
OFFERED = 3


@register.inclusion_tag("work/alert_cases.html", takes_context=True)
def alert_cases(context: template.Context, alert: Alert) -> dict[str, Any]:
    """An alert's cases or, while none is open, the ways to give it one."""
    own = list(alert.cases.order_by("id"))
    may_add = alert.transformer_id and "respond" in context["can"] and all(case.closed for case in own)
    others = Case.objects.filter(transformer=alert.transformer_id, closed=None).order_by("-id")[:OFFERED]
    return {"alert": alert, "own": own, "may_add": may_add, "others": others}
