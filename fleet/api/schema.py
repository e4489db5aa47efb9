"""What the OpenAPI description says about every endpoint."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema

ERRORS = {
    "400": "The request is not valid. The body names the field or the cause.",
    "401": "There is no valid token.",
    "403": "The token's role does not allow this.",
    "404": "There is no such thing.",
    "413": "The request is too large.",
    "415": "The content type is not one that this endpoint takes.",
    "429": "Too much is arriving at once. Retry after the time in Retry-After.",
    "503": "The database is unavailable. Retry after the time in Retry-After.",
}


class Schema(AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            for status, description in ERRORS.items():
                operation["responses"].setdefault(status, {"description": description})
        return operation


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "fleet.api.access.BearerAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
