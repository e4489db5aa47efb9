from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError

from fleet.accounts.audit import COMMAND_LINE
from fleet.accounts.models import User
from fleet.accounts.people import password_generate
from fleet.accounts.roles import Role


class Command(BaseCommand):
    help = "Add a person, or reset their password, and print the new password."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument(
            "--role", choices=[role for role in Role.values if role != Role.INGEST], help="viewer for a new person"
        )
        parser.add_argument("--email")

    def handle(self, *args: Any, name: str, role: str | None, email: str | None, **options: Any) -> str:
        user = User.objects.filter(username=name).first() or User(username=name)
        user.role = role or user.role
        user.email = email or user.email
        done = "Changed" if user.pk else "Added"
        try:
            password = password_generate(user=user, actor=COMMAND_LINE)
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        disabled = "" if user.is_active else " They may not sign in until that is allowed under Set-up, People."
        self.stderr.write(f"{done} {user}, with the role {user.role}.{disabled} The password is:", style_func=str)
        return password
