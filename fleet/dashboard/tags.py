"""Template tags and filters that every template has."""

from datetime import datetime
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html

from diagnostics.channels import describe
from diagnostics.condition.assessment import LEVELS
from diagnostics.condition.concerns import subject_of as finding_subject
from diagnostics.series import to_datetime

register = template.Library()

SUBJECTS = {
    "transformer": "Transformer",
    "event": "Recorded event",
    "sensor": "Sensor",
    "data": "Data link",
    "network": "Parallel group",
}


@register.simple_tag
def chart(figure: Any, description: str) -> str:
    """Draws a Plotly figure. The description is for people who cannot see it."""
    return format_html(
        '<div class="chart" role="img" aria-label="{}" style="min-height:{}px" data-figure="{}"></div>',
        description,
        figure.layout.height,
        figure.to_json(),
    )


@register.simple_tag
def badge(level: str, text: str = "") -> str:
    """A shape, a colour and a word: critical, warning, info, normal or unknown."""
    return format_html('<span class="badge {}">{}</span>', level, text or level.capitalize())


@register.filter
def when(moment: datetime | int | None) -> str:
    """A datetime, or microseconds, on the site's clock."""
    if not moment:
        return "–"
    local = timezone.localtime(_moment(moment))
    return format_html('<time datetime="{}">{}</time>', local.isoformat(), f"{local:%Y-%m-%d %H:%M}")


@register.filter
def ago(moment: datetime | int | None) -> str:
    """How long ago. The page keeps it counting."""
    if not moment:
        return "never"
    local = timezone.localtime(_moment(moment))
    shown = f"{local:%Y-%m-%d %H:%M}"
    return format_html('<time data-ago datetime="{}" title="{}">{}</time>', local.isoformat(), shown, shown)


@register.filter
def percent(probability: float) -> str:
    """Never 0 % or 100 %, which no model can claim."""
    if probability < 0.005:
        return "<1\u202f%"
    return ">99\u202f%" if probability > 0.995 else f"{probability * 100:.0f}\u202f%"


@register.filter
def starts_with(text: str, prefix: str) -> bool:
    return text.startswith(prefix)


@register.filter
def channel_label(name: str) -> str:
    return describe(name).label


@register.filter
def channel_unit(name: str) -> str:
    return describe(name).unit


@register.filter
def level_label(level: str) -> str:
    return LEVELS[level]


@register.filter
def subject_label(subject: str) -> str:
    return SUBJECTS[subject]


@register.filter
def subject_of(alert: Any) -> str:
    """Whether an alert is about the sensor or the transformer."""
    return SUBJECTS[finding_subject(alert.kind, alert.type)]


def _moment(moment: datetime | int) -> datetime:
    return moment if isinstance(moment, datetime) else to_datetime(moment)


@register.filter
def figure(value: float) -> str:
    """A reading, with no more digits than are worth reading."""
    size = abs(value)
    return f"{value:.{0 if size >= 1000 else 1 if size >= 2 else 2}f}".removesuffix(".00")
