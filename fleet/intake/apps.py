from django.apps import AppConfig


class IntakeConfig(AppConfig):
    name = "fleet.intake"

    def ready(self) -> None:
        from fleet.alerts.lifecycle.gathering import MORE_DATA_COMING  # models cannot be imported while the apps load
        from fleet.intake.models import Import

        MORE_DATA_COMING.append(lambda: Import.objects.filter(state__in=["queued", "running"]).exists())
