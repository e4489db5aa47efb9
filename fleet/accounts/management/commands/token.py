from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError
from django.utils import timezone

from fleet.accounts.audit import COMMAND_LINE
from fleet.accounts.roles import Role
from fleet.accounts.tokens import token_create

MOST_DAYS = 36_500


class Command(BaseCommand):
    help = "Print a new API token. It cannot be shown again."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="what will use the token")
        parser.add_argument("--role", required=True, choices=Role.values)
        parser.add_argument("--days", type=float, help="expire after this many days")

    def handle(self, *args: Any, name: str, role: str, days: float | None, **options: Any) -> str:
        if days is not None and not 0 < days <= MOST_DAYS:
            raise CommandError(f"--days must be above 0 and at most {MOST_DAYS:,}. Leave it out for no expiry.")
        expires = None if days is None else timezone.now() + timedelta(days=days)
        try:
            return token_create(name=name, role=role, expires=expires, actor=COMMAND_LINE)
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
