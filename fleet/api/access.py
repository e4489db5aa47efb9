"""Who a request is from, by its token, and whether their role allows it."""

from typing import Any

from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from fleet.accounts.models import Token
from fleet.accounts.roles import Right, can
from fleet.accounts.tokens import tokens_for


class BearerAuthentication(BaseAuthentication):
    schemes: tuple[str, ...] = ("bearer",)

    def authenticate(self, request: Request) -> tuple[Token, Token] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() not in self.schemes:
            return None
        token = tokens_for([secret.strip()]).get(secret.strip())
        if token is None:
            raise AuthenticationFailed("The token is unknown, revoked or expired.")
        return token, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class RolePermission(BasePermission):
    """Reading needs `view`. Anything else needs the view's `write_right`, which is `administer` unless it says."""

    message = "Your role does not allow this."

    def has_permission(self, request: Request, view: Any) -> bool:
        right: Right = "view" if request.method in SAFE_METHODS else getattr(view, "write_right", "administer")
        return can(request.user, right)
