import threading
import time

from procrastinate import JobContext
from procrastinate.contrib.django import app

from fleet.alerts.delivery.outbox import mail_send
from fleet.alerts.lifecycle.timers import alerts_tend
from fleet.alerts.limits.arrivals import limits_page_held
from fleet.alerts.limits.broken_sensors import own_sensors_check
from fleet.alerts.silence import silence_check

# While the site was down every unit was silent. Senders get this long, in seconds, to come back.
START_UP_GRACE = 300
_started = time.monotonic()
_sending = threading.Lock()  # one job sends everything, and leaves the worker's other thread free


@app.periodic(cron="* * * * * */5")  # picks up retries, pauses that have ended and what a killed worker left
@app.task(name="send_mail", queue="alerts", pass_context=True)
def send_mail(context: JobContext, timestamp: int = 0) -> None:
    if _sending.acquire(blocking=False):
        try:
            mail_send(context.should_abort, linger=True)
        finally:
            _sending.release()


@app.periodic(cron="* * * * * */5")
@app.task(name="tend_alerts", queue="alerts")
def tend_alerts(timestamp: int = 0) -> None:
    alerts_tend()


@app.periodic(cron="* * * * * */20")
@app.task(name="check_silence", queue="alerts")
def check_silence(timestamp: int = 0) -> None:
    silence_check(raising=time.monotonic() - _started > START_UP_GRACE)


@app.periodic(cron="* * * * * */10")
@app.task(name="page_held_limits", queue="alerts")
def page_held_limits(timestamp: int = 0) -> None:
    limits_page_held()


@app.periodic(cron="* * * * * */30")
@app.task(name="check_own_sensors", queue="alerts")
def check_own_sensors(timestamp: int = 0) -> None:
    own_sensors_check()
