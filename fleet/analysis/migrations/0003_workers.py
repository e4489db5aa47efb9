from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("analysis", "0002_replays_beside_live_turns")]
    operations = [
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("seen", models.DateTimeField(help_text="When it last looked for work.")),
                (
                    "backend",
                    models.IntegerField(help_text="The database's process that served it then, and ends if it does."),
                ),
            ],
        )
    ]
