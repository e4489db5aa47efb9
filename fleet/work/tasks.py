from procrastinate.contrib.django import app

from fleet.work.review_email import reviews_mail


@app.periodic(cron="*/15 * * * *")
@app.task(name="mail_reviews", queue="imports")
def mail_reviews(timestamp: int = 0) -> None:
    reviews_mail()
