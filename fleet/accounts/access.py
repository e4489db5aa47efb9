"""Guards for pages."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import resolve_url

from fleet.accounts.roles import Right, can

View = TypeVar("View", bound=Callable[..., Any])


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> Any:
        if "HX-Request" in request.headers:  # or the sign-in form would appear inside a panel
            return HttpResponse(status=401, headers={"HX-Redirect": resolve_url("sign-in")})
        return super().handle_no_permission(request, view_func)


def requires(right: Right) -> Callable[[View], View]:
    """Every page needs a signed-in person. This asks for a right beyond viewing."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            if not can(request.user, right):
                raise PermissionDenied
            return view(request, *args, **kwargs)

        guarded.right = right  # type: ignore[attr-defined]
        return cast(View, guarded)

    return decorate
