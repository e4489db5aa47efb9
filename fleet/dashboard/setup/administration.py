"""Set-up pages for people and tokens, and the audit log."""

from django.contrib.auth import update_session_auth_hash
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from fleet.accounts.access import requires
from fleet.accounts.models import AuditEntry, Token, User
from fleet.accounts.people import password_generate, person_save
from fleet.accounts.tokens import token_create, token_revoke
from fleet.dashboard.setup.forms import PersonForm, TokenForm


@requires("administer")
def people(request: HttpRequest) -> HttpResponse:
    return render(request, "setup/people.html", {"people": User.objects.all()})


@requires("administer")
def person(request: HttpRequest, key: int | None = None) -> HttpResponse:
    form = PersonForm(request.POST or None, instance=get_object_or_404(User, id=key) if key else None)
    if not form.is_valid():
        heading = "Change a person" if key else "Add a person"
        return render(request, "parts/form_page.html", {"form": form, "heading": heading, "back": reverse("people")})
    person_save(user=form.instance, actor=request.user)
    if key and not form.cleaned_data.get("new_password"):
        return redirect("people")
    password = password_generate(user=form.instance, actor=request.user)
    update_session_auth_hash(request, form.instance)
    return _show_once(request, f"Password for {form.instance}", password, reverse("people"))


def _show_once(request: HttpRequest, heading: str, secret: str, back: str) -> HttpResponse:
    """The `Location` is where a reload leads."""
    response = render(request, "setup/secret.html", {"heading": heading, "secret": secret, "back": back})
    response["Location"] = back
    return response


@requires("administer")
def tokens(request: HttpRequest) -> HttpResponse:
    form = TokenForm(request.POST or None)
    if form.is_valid():
        secret = token_create(**form.cleaned_data, actor=request.user)
        return _show_once(request, f"Token for {form.instance.name}", secret, reverse("tokens"))
    listed = Token.objects.order_by("-revoked", "name")
    return render(request, "setup/tokens.html", {"form": form, "tokens": listed, "now": timezone.now()})


@requires("administer")
@require_POST
def revoke(request: HttpRequest, key: int) -> HttpResponse:
    token_revoke(token=get_object_or_404(Token, id=key), actor=request.user)
    return redirect("tokens")


@requires("administer")
def audit_log(request: HttpRequest) -> HttpResponse:
    page = Paginator(AuditEntry.objects.order_by("-id"), 100).get_page(request.GET.get("page"))
    return render(request, "setup/audit.html", {"page": page})


urlpatterns = [
    path("setup/people/", people, name="people"),
    path("setup/people/new/", person, name="person-add"),
    path("setup/people/<int:key>/", person, name="person-edit"),
    path("setup/tokens/", tokens, name="tokens"),
    path("setup/tokens/<int:key>/revoke/", revoke, name="token-revoke"),
    path("setup/audit/", audit_log, name="audit"),
]
