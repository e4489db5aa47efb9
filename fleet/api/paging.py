from rest_framework.pagination import CursorPagination


class Pages(CursorPagination):
    ordering = "id"
    page_size = 200
    page_size_query_param = "limit"
    max_page_size = 2_000
