from django.db import models


class Demo(models.Model):
    """There is one row while the simulated fleet exists."""

    began = models.BigIntegerField(help_text="When history ended and the live feed began, in microseconds.")
