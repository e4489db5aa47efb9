from datetime import datetime, timedelta

from django import template

from fleet.loading.wording import in_words

register = template.Library()
register.filter("in_words", in_words)


@register.filter
def after(start: datetime, minutes: float) -> datetime:
    return start + timedelta(minutes=minutes)


@register.filter
def mva(amount: float) -> str:
    return f"{amount:.{1 if amount >= 2 else 2}f} MVA"
