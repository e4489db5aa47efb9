"""Signing in and out, and changing one's own password."""

import logging
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, views
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse, reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from fleet.accounts.oidc import NotAdmitted, configured_provider, person_admit
from fleet.accounts.people import password_changed

logger = logging.getLogger(__name__)

FALLBACK = "Try again, or sign in with a Coilwatch password. The site's log has the cause."


class SignIn(views.LoginView):
    template_name = "accounts/sign_in.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        provider = configured_provider()
        return super().get_context_data(provider=provider and provider.name, **context)


@login_not_required
@never_cache
@require_GET
def to_provider(request: HttpRequest) -> HttpResponse:
    if not (provider := configured_provider()):
        return redirect("sign-in")
    request.session["next"] = SignIn(request=request).get_redirect_url()
    try:
        return provider.redirect(request, settings.SITE_URL + reverse("from-provider"))
    except Exception as error:  # whatever it is, the password form must still be offered
        logger.warning("The sign-in provider cannot be used: %s", error)
        return _refuse(request, f"The sign-in service cannot be reached. {FALLBACK}", 503)


@login_not_required
@never_cache
@require_GET
def from_provider(request: HttpRequest) -> HttpResponse:
    if not (provider := configured_provider()):
        return redirect("sign-in")
    try:
        claims = provider.claims(request)
    except Exception as error:  # from the network, the protocol or the token's checks: each is a refusal
        logger.warning("A sign-in through the provider was refused: %.300r", f"{type(error).__name__}: {error}")
        return _refuse(request, f"That sign-in could not be confirmed. {FALLBACK}", 400)
    try:
        user = person_admit(claims, provider.role_of(claims))
    except NotAdmitted as refusal:
        groups = claims.get(provider.groups_claim)
        logger.warning("The provider's %r, in the groups %.1000r, was not admitted.", claims["sub"], groups)
        return _refuse(request, str(refusal), 403)
    wanted = request.session.pop("next", "")
    login(request, user, "django.contrib.auth.backends.ModelBackend")
    request.session.set_expiry(provider.lasts)
    return redirect(wanted or "fleet")


def _refuse(request: HttpRequest, cause: str, status: int) -> HttpResponse:
    page = SignIn(request=request, kwargs={})
    context = page.get_context_data(refusal=cause) | {"next": request.session.get("next", "")}
    return render(request, "accounts/sign_in.html", context, status=status)


class ChangePassword(views.PasswordChangeView):
    template_name = "parts/form_page.html"
    extra_context = {"heading": "Change your password", "submit": "Change password"}
    success_url = reverse_lazy("fleet")

    def get(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.user.identity:
            messages.info(request, "You sign in through your organisation, so change your password there.")
            return redirect("fleet")
        return super().get(request, *args, **kwargs)

    @transaction.atomic
    def form_valid(self, form: Any) -> HttpResponse:
        password_changed(user=form.user, actor=form.user, action="changed their password")
        messages.success(self.request, "Your password has been changed.")
        return super().form_valid(form)


urlpatterns = [
    path("sign-in/", SignIn.as_view(), name="sign-in"),
    path("sign-in/provider/", to_provider, name="to-provider"),
    path("sign-in/provider/back/", from_provider, name="from-provider"),
    path("sign-out/", views.LogoutView.as_view(), name="sign-out"),
    path("password/", ChangePassword.as_view(), name="password"),
]
