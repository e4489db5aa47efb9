from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("reports", "0006_samples_and_cases"),
    ]

    operations = [
        migrations.AddField(
            model_name="ranking",
            name="record",
            field=models.BinaryField(db_default=b"", help_text="A diagnostics.health.record.Record, as MessagePack."),
        ),
    ]
