from typing import Any

import django.core.validators
from django.db import migrations, models


def leave_currents_unjudged(apps: Any, schema_editor: Any) -> None:
    """Currents without a rating were not taken for load. To assume their winding now would page about old readings."""
    units = apps.get_model("assets", "Transformer").objects
    metered = units.filter(rated_current=None, sensors__channel__in=["current_a", "current_b", "current_c"])
    metered.update(measured_winding="other")


class Migration(migrations.Migration):
    dependencies = [
        ("assets", "0003_registered"),
    ]

    operations = [
        migrations.AddField(
            model_name="transformer",
            name="measured_winding",
            field=models.CharField(
                blank=True,
                choices=[
                    ("hv", "High-voltage winding"),
                    ("lv", "Low-voltage winding"),
                    ("other", "Another winding, or not known"),
                ],
                help_text="Needed only without a rated current. If empty, the high-voltage winding is assumed.",
                max_length=5,
                verbose_name="currents measured on",
            ),
        ),
        migrations.AlterField(
            model_name="transformer",
            name="rated_current",
            field=models.FloatField(
                blank=True,
                help_text="Where the currents are measured. If empty, it follows from the MVA and kV.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(0.1),
                    django.core.validators.MaxValueValidator(200000),
                ],
                verbose_name="rated current, A",
            ),
        ),
        migrations.RunPython(leave_currents_unjudged, migrations.RunPython.noop),
    ]
