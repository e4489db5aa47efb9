"""How far the analysis is behind. A worker that is stuck, or swamped, still has a heartbeat."""

from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet

from fleet.analysis.driver import TOPICS
from fleet.analysis.models import Failure
from fleet.assets.models import Transformer
from fleet.changes.due import BUNDLE
from fleet.changes.models import Due


def waiting() -> QuerySet[Due]:
    """The changes that wait for a worker, and not for a failed analysis to be tried again."""
    failed = Failure.objects.filter(transformer=OuterRef("transformer_id"), topic=OuterRef("topic"))
    return Due.objects.filter(~Exists(failed))


def waiting_since(marks: QuerySet[Due]) -> datetime | None:
    """It goes by each topic's index, and so costs the same however many have piled up."""
    firsts = [marks.filter(topic=topic).order_by("created").values_list("created")[:1] for topic in (BUNDLE, *TOPICS)]
    return min((created for (created,) in firsts[0].union(*firsts[1:], all=True)), default=None)


def failing_units() -> QuerySet[Transformer]:
    return Transformer.objects.filter(id__in=Failure.objects.values("transformer"), retired=False)
