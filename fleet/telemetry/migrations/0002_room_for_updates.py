from django.db import migrations


class Migration(migrations.Migration):
    """Every reading rewrites its unit's row. With room on the same page, that touches no index."""

    dependencies = [("telemetry", "0001_initial")]
    operations = [
        migrations.RunSQL(
            "ALTER TABLE telemetry_latest SET (fillfactor = 40)", "ALTER TABLE telemetry_latest RESET (fillfactor)"
        )
    ]
