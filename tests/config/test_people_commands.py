import pytest
from django.core.management import CommandError, call_command

from fleet.accounts.models import User


def test_login_says_whom_it_added_or_changed_and_prints_only_the_password(db, capsys):
    call_command("login", "anna")
    assert "Added anna, with the role viewer." in capsys.readouterr().err
    User.objects.update(is_active=False)
    call_command("login", "anna", role="admin")
    printed = capsys.readouterr()
    assert "Changed anna, with the role admin. They may not sign in" in printed.err
    assert User.objects.get().check_password(printed.out.strip())


@pytest.mark.parametrize("days", ["0", "nan", "1e12"])
def test_no_token_is_made_with_an_impossible_life(db, days):
    with pytest.raises(CommandError, match="--days"):
        call_command("token", "gateway", "--role", "ingest", "--days", days)
