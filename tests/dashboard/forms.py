"""Sending a page's form as a browser would."""

import html
import re


def hidden(page, name):
    return {name: html.unescape(re.search(rf'type="hidden" name="{name}" value="([^"]*)"', page.text)[1])}


def as_opened(page):
    """What the page's form sends if nothing in it is touched."""
    values = {field.html_name: field.value() for field in page.context["form"]}
    sent = {name: value for name, value in values.items() if value is not None and value is not False}
    return sent | hidden(page, "shown") | hidden(page, "csrfmiddlewaretoken")
