from django.conf import settings
from procrastinate.contrib.django import app

if settings.DEMO:

    @app.periodic(cron="* * * * * 1/15")
    @app.task(name="feed_demo", queue="imports")
    def feed_demo(timestamp: int) -> None:
        from fleet.demo.lifecycle import (
            demo_prepare,
        )  # the simulators are slow to load, and only this worker needs them

        demo_prepare()
