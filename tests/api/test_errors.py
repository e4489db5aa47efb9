from pathlib import Path

from rest_framework.test import APIClient

URL = "/api/v1/transformers/"


def test_a_write_without_the_final_slash_cannot_pass_for_a_success(api):
    reply = api.post(URL[:-1], {"code": "T1", "kind": "oil"}, format="json", follow=True)
    assert (reply.status_code, "slash" in reply.json()["detail"]) == (404, True)
    assert api.get(f"{URL[:-1]}?kind=oil")["Location"] == f"{URL}?kind=oil"


def test_each_common_mistake_is_told_what_to_do(api):
    for reply, status, advice in [
        (api.get("/api/v1/transformer/"), 404, "/api/v1/docs/"),
        (api.get(f"{URL}T9/"), 404, "No transformer has the code 'T9'"),
        (api.get("/api/v1/alerts/?transformer=T9"), 404, "No transformer has the code 'T9'"),
        (APIClient().get(URL), 401, "Authorization: Bearer"),
        (api.post("/api/v1/reports/", {"h2": 1}), 415, "application/json or text/csv"),
        (api.post(URL, {"code": "T1", "kind": "wet"}, format="json"), 400, "oil, dry"),
    ]:
        assert (reply.status_code, advice in str(reply.json())) == (status, True), reply.json()


def test_a_full_temporary_folder_asks_for_the_file_again(api, transformer, monkeypatch):
    monkeypatch.setattr("tempfile.SpooledTemporaryFile", lambda size: Path("/dev/full").open("r+b", 0))  # noqa: SIM115
    reply = api.generic("POST", "/api/v1/readings/", "time,transformer,load\n2026-01-01T00:00Z,T1,0.5\n", "text/csv")
    assert (reply.status_code, reply["Retry-After"]) == (503, "2")
