"""Signing in and out, and changing one's own password."""

from django.contrib.auth import views
from django.contrib.messages.views import SuccessMessageMixin
from django.urls import path, reverse_lazy


class ChangePassword(SuccessMessageMixin, views.PasswordChangeView):
    template_name = "parts/form_page.html"
    extra_context = {"heading": "Change your password", "submit": "Change password"}
    success_url = reverse_lazy("fleet")
    success_message = "Your password has been changed."


urlpatterns = [
    path("sign-in/", views.LoginView.as_view(template_name="accounts/sign_in.html"), name="sign-in"),
    path("sign-out/", views.LogoutView.as_view(), name="sign-out"),
    path("password/", ChangePassword.as_view(), name="password"),
]
