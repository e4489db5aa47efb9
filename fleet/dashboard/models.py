from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """A form that has been acted on."""

    digest = models.CharField(max_length=64, primary_key=True)
    location = models.TextField(help_text="Where it led.")
    time = models.DateTimeField(default=timezone.now, db_index=True)
