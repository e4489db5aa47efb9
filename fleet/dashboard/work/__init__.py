"""The pages for cases, sampling, the weekly review and the track record."""

from django.urls import path

from fleet.dashboard.work import case, lists, record, review

urlpatterns = [
    path("work/", lists.cases, name="cases"),
    path("work/cases/open/", case.open_case, name="case-open"),
    path("work/cases/<int:key>/", case.page, name="case"),
    path("work/cases/<int:key>/change/", case.change, name="case-change"),
    path("work/cases/<int:key>/add/", case.add, name="case-add"),
    path("work/cases/<int:key>/close/", case.close, name="case-close"),
    path("work/cases/<int:key>/reopen/", case.reopen, name="case-reopen"),
    path("work/tasks/<int:key>/done/", case.task_done, name="task-done"),
    path("work/attachments/<int:key>/", case.attachment, name="attachment"),
    path("work/attachments/<int:key>/remove/", case.remove_attachment, name="attachment-remove"),
    path("work/sampling/", lists.sampling, name="sampling"),
    path("work/sampling/sheet/", lists.sampling, {"sheet": True}, name="sampling-sheet"),
    path("work/review/", review.page, name="review"),
    path("work/record/", record.page, name="track-record"),
    path("work/record/links/", record.links, name="learn-links"),
    path("alerts/<int:key>/case/", case.from_alert, name="alert-case"),
    path("transformers/<str:code>/work/", lists.panel, name="work-panel"),
]
