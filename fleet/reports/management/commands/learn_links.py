from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from fleet.accounts.audit import COMMAND_LINE
from fleet.reports.learning import links_proposed
from fleet.reports.services import links_apply


class Command(BaseCommand):
    help = "Shows how the fleet's inspections would change the fault ranking's links, and applies that on request."

    def add_arguments(self, parser: ArgumentParser) -> None:
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument("--apply", action="store_true", help="use the new links, and rank the fleet again")
        choice.add_argument("--reset", action="store_true", help="go back to the default links")

    def handle(self, *args: Any, apply: bool, reset: bool, **options: Any) -> None:
        proposal = links_proposed(reset=reset)
        self.stdout.write(f"Confirmed cases: {proposal.cases}. Links that change: {len(proposal.changes)}.")
        if not proposal.changes:
            return
        self.stdout.write(
            f"{'Fault':32}{'Symptom':41}{'Abnormal':>11}{'Support':>9}{'Confidence':>12}{'Now':>7}{'New':>7}"
        )
        for change in proposal.changes:
            rule = change.rule
            seen = (
                f"{f'{rule.abnormal} of {rule.tested}':>11}{rule.support:9.3f}{rule.confidence:12.3f}" if rule else ""
            )
            self.stdout.write(f"{change.fault:32}{change.symptom:41}{seen:32}{change.before:7.3f}{change.after:7.3f}")
        if apply or reset:
            links_apply(links=proposal.links, cases=proposal.cases, actor=COMMAND_LINE)
            self.stdout.write("Applied. The worker will rank the fleet again.")
        else:
            self.stdout.write("Nothing has been changed. Add --apply to use the new links.")
