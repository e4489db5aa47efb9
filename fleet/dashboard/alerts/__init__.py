"""The alert pages."""

from django.urls import path

from fleet.dashboard.alerts import detail, limits, lists, mail, maintenance, performance

urlpatterns = [
    path("alerts/", lists.alerts, {"tab": "alerts"}, name="alerts"),
    path("alerts/set-aside/", lists.alerts, {"tab": "alerts-set-aside"}, name="alerts-set-aside"),
    path("alerts/history/", lists.alerts, {"tab": "alerts-history"}, name="alerts-history"),
    path("alerts/acknowledge/", lists.acknowledge, name="alerts-acknowledge"),
    path("alerts/<int:key>/", detail.alert_page, name="alert"),
    path("alerts/<int:key>/respond/", detail.respond, name="alert-respond"),
    path("alerts/maintenance/", maintenance.windows, name="maintenance"),
    path("alerts/maintenance/plan/", maintenance.plan, name="maintenance-plan"),
    path("alerts/maintenance/<int:key>/end/", maintenance.end, name="maintenance-end"),
    path("alerts/email/", mail.subscriptions, name="subscriptions"),
    path("alerts/email/outbox/", mail.outbox, name="outbox"),
    path("alerts/email/retry/", mail.retry, name="outbox-retry"),
    path("alerts/performance/", performance.page, name="alarm-performance"),
    path("wall/", lists.wall, name="wall"),
    path("transformers/<str:code>/alerts/", lists.panel, name="alerts-panel"),
    path("transformers/<str:code>/limits/", limits.edit, name="limits"),
]
