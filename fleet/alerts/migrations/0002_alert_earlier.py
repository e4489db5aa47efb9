import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("alerts", "0001_initial"), ("findings", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="alert",
            name="earlier",
            field=models.ForeignKey(
                help_text="The gravest other episode that still waits to be acknowledged.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="findings.finding",
            ),
        ),
    ]
