"""From `up --demo` to a dashboard with data, and to every unit analysed."""

import time

from tests.site import Site, eventually

ANALYSED = "SELECT count(*) = 40 FROM analysis_progress WHERE NOT catching_up"
STORIES = {"sensor": "dropout", "thermal": "cooling", "gas": "rise", "recording": "through_fault"}
LIVE = "SELECT kind, type FROM alerts_alert WHERE state <> 'closed' AND raised > now() - interval '2 days'"


def main() -> None:
    start = time.perf_counter()

    def say(milestone: str) -> None:
        print(f"{time.perf_counter() - start:6.1f} s  {milestone}", flush=True)

    with Site("--demo") as site:
        say("first start: the dashboard is filled and the workers are up")
        eventually(lambda: site.sql(ANALYSED)[0][0])
        say("all 40 histories are analysed")
        eventually(lambda: set(site.sql(LIVE)) >= set(STORIES.items()), timeout=300)
        say("the failing sensor, cooling failure, gassing unit and through-fault have alerts")
        start = time.perf_counter()
        site.stop()
        say("to stop")
        time.sleep(20)  # until the old heartbeats have lapsed
        start = time.perf_counter()
        site.start()
        say("a later start")


if __name__ == "__main__":
    main()
