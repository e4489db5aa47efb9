"""The live feed of a running site, as a browser would open it."""

import json
import re
import urllib.parse
import urllib.request
from http.cookiejar import CookieJar

from websockets.sync.client import connect


def session_cookie(site, name="admin"):
    jar = CookieJar()
    opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(jar))
    with opener.open(f"{site.url}/sign-in/") as form:
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', form.read().decode())[1]
    fields = {"username": name, "password": site.password, "csrfmiddlewaretoken": token}
    opener.open(f"{site.url}/sign-in/", urllib.parse.urlencode(fields).encode()).close()
    return "; ".join(f"{cookie.name}={cookie.value}" for cookie in jar)


def feed_url(site):
    return f"{site.url.replace('http', 'ws')}/ws/alerts/"


def open_feed(site, cookie, origin=None):
    headers = {"Cookie": cookie}
    return connect(feed_url(site), origin=origin or site.url, additional_headers=headers, open_timeout=60, proxy=None)


def receive(feed, topic):
    for _ in range(200):
        message = json.loads(feed.recv(60))
        if message["topic"] == topic:
            return message
    raise AssertionError(f"no {topic} message came")
