import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route
from websockets import InvalidStatus
from websockets.sync.client import connect

from rlwm_lab.domain.protocol import MAX_MESSAGE_BYTES, MAX_MESSAGES_PER_S
from rlwm_lab.services.intake import rate
from rlwm_lab.web import middleware
from rlwm_lab.web.middleware import SubPath
from tests.support.staff import staff_client, stranger
from tests.support.wire import Wire

FOREIGN = [
    {"Origin": "https://example.org"},
    {"Origin": "null"},
    {"Origin": "http://127.0.0.1:1"},
    {"Origin": "http://[broken"},
    {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site"},
]


@pytest.fixture
def lab(sqlite_lab):
    return sqlite_lab


@pytest.mark.parametrize("headers", FOREIGN, ids=str)
def test_another_sites_page_can_neither_post_nor_open_a_socket(lab, headers):
    client = staff_client(lab)
    response = client.post("/account/name", data={"name": "Changed"}, headers=headers)
    assert response.status_code == 403
    assert "Changed" not in client.get("/account", headers=headers).raise_for_status().text

    [session] = lab.invite(lab.new_study())
    url = lab.link(session).replace("http", "ws", 1) + "/socket"
    with pytest.raises(InvalidStatus, match="403"):
        connect(url, additional_headers=headers).close()


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
def test_our_own_pages_can_post_under_either_name(lab, name):
    headers = {"Host": f"{name}:{lab.port}", "Origin": f"http://{name}:{lab.port}"}
    assert staff_client(lab).post("/account/name", data={"name": "A"}, headers=headers).is_success


@pytest.mark.parametrize("path", ["/login", "/account", "/nowhere", "/p/wrong", "/a%00b"])
def test_every_answer_is_private_and_names_no_path_in_a_referer(lab, path):
    headers = stranger(lab).get(path, headers={"Accept": "text/html"}).headers
    assert headers["referrer-policy"] == "strict-origin"
    assert headers["cache-control"] == "no-store"
    assert headers["x-content-type-options"] == "nosniff"
    assert "default-src 'self'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]


def first_line_of_answer(lab, path, length, *headers):
    """Declares a body and sends none of it."""
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"Content-Length: {length}", *headers]
    with socket.create_connection(("127.0.0.1", lab.port), 30) as connection:
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        return connection.recv(1000).decode().splitlines()[0]


def test_a_body_over_its_limit_is_refused_before_it_is_sent(lab):
    files = "Content-Type: multipart/form-data; boundary=x"
    cookie = f"Cookie: {staff_client(lab).headers['Cookie']}"
    assert "413" in first_line_of_answer(lab, "/p/any/messages", MAX_MESSAGE_BYTES + 1)
    assert "413" in first_line_of_answer(lab, "/account/name", middleware.MAX_FORM_BYTES + 1, files)
    assert "413" in first_line_of_answer(
        lab, "/account/name", middleware.MAX_FORM_BYTES + 1, cookie
    )
    too_much = middleware.MAX_UPLOAD_BYTES + 1
    assert "413" in first_line_of_answer(lab, "/account/name", too_much, files, cookie)


def test_a_body_of_undeclared_length_is_cut_off_at_the_limit(lab):
    [session] = lab.invite(lab.new_study())
    response = stranger(lab).post(
        f"/p/{session.token}/messages", content=iter([b" " * 100_000] * 6)
    )
    assert response.json() == {"message": "This is over the limit of 0.512 MB."}


def test_staff_may_upload_more_than_a_form_holds(lab):
    upload = {"data": {"name": "A"}, "files": {"file": b"x" * 2 * middleware.MAX_FORM_BYTES}}
    assert staff_client(lab).post("/account/name", **upload).is_success


def test_nul_is_refused_in_paths_queries_and_forms(lab):
    admin = staff_client(lab)
    assert admin.post("/p/a%00b/begin").status_code == 404
    assert admin.get("/admin/audit?search=%00").status_code == 404
    assert admin.post("/login", data={"username": "a\0", "password": "b"}).status_code == 422
    assert admin.post("/admin/invitations", data={"name": "a\0", "kind": "pi"}).status_code == 422


@pytest.mark.slow
def test_an_hours_backlog_goes_through_at_once(lab):
    [session] = lab.invite(lab.new_study())
    wire = Wire(lab.link(session))
    # Two records a second for an hour: more than any task writes.
    backlog = wire.welcome() + [wire.record("event", event="focus_returned") for _ in range(7200)]
    replies = [wire.send(backlog[start : start + 200]) for start in range(0, len(backlog), 200)]
    assert replies[-1]["stored"] == len(backlog)


def behind_guards(talk, public_url=None, base_path=""):
    """Runs `talk(client)` against the guards alone, before a route that takes anything."""
    app = Starlette(routes=[Route("/{path:path}", lambda _: Response(), methods=["POST"])])
    transport = httpx.ASGITransport(SubPath(middleware.Checks(app, public_url), base_path))

    async def run():
        async with httpx.AsyncClient(transport=transport, base_url="http://inner:8000") as client:
            return await talk(client)

    with ThreadPoolExecutor(1) as thread:  # Playwright keeps a loop on the main thread
        return thread.submit(asyncio.run, run()).result()


def test_the_rate_is_limited_link_by_link_and_for_a_second_only(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 1)
    monkeypatch.setattr(rate, "time", clock)

    async def talk(client):
        flood = [await client.post("/lab/p/one/messages") for _ in range(MAX_MESSAGES_PER_S + 1)]
        neighbour = await client.post("/lab/p/two/messages")
        clock.monotonic = lambda: 2
        later = await client.post("/lab/p/one/messages")
        return [answer.status_code for answer in (*flood[-2:], neighbour, later)]

    assert behind_guards(talk, base_path="/lab") == [200, 429, 200, 200]


def test_the_public_address_is_ours_also_if_the_proxy_rewrites_the_host():
    async def talk(client):
        origins = ["https://lab.example.org", "https://lab.example.org.example.com"]
        return [(await client.post("/", headers={"Origin": x})).status_code for x in origins]

    assert behind_guards(talk, "https://Lab.example.org:443/rlwm") == [200, 403]
