"""The console's command, its token, and what it refuses."""

import hashlib
import os
import pty
import socket
from contextlib import ExitStack

import pytest

from nidsd.daemon.console.app import ACTIONS, PAGES
from nidsd.daemon.console.guard import ADVICE
from nidsd.daemon.console.server import MAX_CONNECTIONS
from tests.daemon.console.running import console_on
from tests.household import CAMERA, MACS

MUTE = {"what": "class=dos"}


def test_without_the_token_every_path_gets_the_same_refusal(console, sql):
    released = f"nidsd-{hashlib.sha256(console.token.encode()).hexdigest()[:8]}={console.token}"
    wrong = [{}, {"Authorization": "Bearer é"}, {"Cookie": released}]
    asked = [(path, None) for path in (*PAGES, "/static/../mutes", f"/?token={console.token}")]
    asked += [(f"/findings/{'0' * 12}/packets", None)]
    asked += [(path, MUTE) for path in (*ACTIONS, f"/mutes?token={console.token}")]
    answers = {
        console.ask(path.format(id=MACS[CAMERA]), form, Origin=console.origin, **headers)[::2]
        for path, form in asked
        for headers in wrong
    }
    assert answers == {(401, ADVICE)}
    assert sql("SELECT * FROM mutes") == []


def test_the_link_sets_no_cookie_and_deletes_the_released_one(console, nidsd):
    listen = f"127.0.0.1:{console.port}"
    printed = nidsd("console", "--link", "--state", console.folder, "--listen", listen)
    assert printed.stdout == console.link + "\n"
    path = console.link.removeprefix(console.origin)
    answer = console.ask(path, Accept="text/html", Cookie="nidsd-0123abcd=old; other=1")
    [cookie] = answer.headers.get_all("Set-Cookie")
    assert (answer.status, cookie.split("; ")[0]) == (200, 'nidsd-0123abcd=""')
    assert "Max-Age=0" in cookie
    page = console.as_owner("/")
    assert (page.status, page.headers["Cache-Control"]) == (200, "no-store")
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert console.token not in page.text + answer.text


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 303),  # a tunnel
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 303),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8001"}, 403),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 421),
        ({"Host": "127.0.0.1.example", "Origin": "http://127.0.0.1.example"}, 421),
        ({"Origin": "null"}, 403),
        ({}, 303),  # a script
    ],
)
def test_a_change_needs_a_loopback_host_and_its_origin(console, sql, headers, status):
    assert console.as_owner("/mutes", MUTE, **headers).status == status
    assert len(sql("SELECT * FROM mutes")) == (status == 303)


def test_a_large_request_is_refused(console):
    assert console.as_owner("/mutes", {}, **{"Content-Length": "20000"}).status == 413
    assert console.as_owner("/mutes", {}, **{"Transfer-Encoding": "chunked"}).status == 413


def test_idle_connections_are_bounded_and_lock_nobody_out(console):
    with ExitStack() as stack:
        idle = [
            stack.enter_context(socket.create_connection(("127.0.0.1", console.port), 10))
            for _ in range(MAX_CONNECTIONS + 10)
        ]
        assert console.as_owner("/").status == 200
        assert [one.recv(1) for one in idle[:10]] == [b""] * 10


def test_it_starts_without_a_state_logs_no_token_and_stops_cleanly(tmp_path):
    with console_on(tmp_path / "new") as console:
        assert console.ask(f"/?token={console.token}", Accept="text/html").status == 200
        assert "There is no state yet" in console.as_owner("/").text
        console.process.terminate()
        assert console.process.communicate(timeout=30) == ("", "")
        assert console.process.returncode == 0


def test_a_terminal_gets_the_link(tmp_path):
    ours, theirs = pty.openpty()
    with os.fdopen(ours) as terminal, console_on(tmp_path, stdout=theirs) as console:
        os.close(theirs)
        assert terminal.readline().strip() == console.link


@pytest.mark.parametrize("place", ["0.0.0.0:9789", "[::]:9789", "192.0.2.1:9789", "gateway:9789"])
def test_it_listens_on_loopback_only(nidsd, tmp_path, place):
    result = nidsd("console", "--link", "--state", tmp_path, "--listen", place)
    assert "SSH tunnel" in result.complaint(2)


@pytest.mark.needs("root")
def test_root_makes_the_token_for_the_folders_owner(nidsd, tmp_path):
    os.chown(tmp_path, 4321, 4322)
    first, second = (nidsd("console", "--link", "--state", tmp_path).stdout for _ in range(2))
    [file] = tmp_path.iterdir()
    assert first == second == f"http://127.0.0.1:9789/?token={file.read_text()}"
    assert (file.stat().st_uid, file.stat().st_gid, file.stat().st_mode) == (4321, 4322, 0o100600)


@pytest.mark.parametrize(
    ("text", "mode", "is_link", "cause"),
    [
        ("", 0o600, False, "holds no token"),
        ("a" * 43, 0o644, False, "others may use it"),
        ("a" * 43, 0o600, True, "symbolic links"),
    ],
)
def test_an_unsafe_token_file_is_refused(nidsd, save, tmp_path, text, mode, is_link, cause):
    file = save(text, "other" if is_link else "console-token")
    file.chmod(mode)
    if is_link:
        (tmp_path / "console-token").symlink_to(file)
    assert cause in nidsd("console", "--link", "--state", tmp_path).complaint()
