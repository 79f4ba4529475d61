"""Every download here goes to a server on the loopback address that the test starts."""

import argparse
import hashlib
import io
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from gec_eb_lib.cli.data import add_commands
from gec_eb_lib.corpora import fetching
from gec_eb_lib.corpora.catalogue import catalogue
from gec_eb_lib.corpora.fetching import Archive, archives, fetch
from gec_eb_lib.corpora.loading import load_corpus
from gec_eb_lib.errors import GecError, GecWarning

CONTENT = b"S A short sentence .\n"


def packed(*members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name in members:
            member = tarfile.TarInfo(name)
            if name.endswith("link"):
                member.type, member.linkname = tarfile.SYMTYPE, ".."
            else:
                member.size = len(CONTENT)
            tar.addfile(member, io.BytesIO(CONTENT))
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        if self.path not in server.files:
            return self.send_error(404)
        body = server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if len(server.requests) <= server.n_cuts else body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # pooch waits between tries
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.n_cuts = {"/a.tar.gz": packed("top/m2/a.m2")}, [], 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def archive(server):
    return Archive("A corpus", f"{server.url}/a.tar.gz", "own", "free", ("own/m2/a.m2",))


@pytest.fixture
def data_command(server, tmp_path, monkeypatch):
    monkeypatch.setenv("GEC_EB_DATA", str(tmp_path))
    parser = argparse.ArgumentParser()
    add_commands(parser.add_subparsers())

    def run(action, *words):
        mirror = ["--mirror", server.url] if action == "fetch" else []
        args = parser.parse_args(["data", action, *words, *mirror])
        args.run(args)

    return run


def test_a_cut_connection_is_tried_again(server, archive, tmp_path):
    server.n_cuts = 2
    fetch(replace(archive, sha256=hashlib.sha256(server.files["/a.tar.gz"]).hexdigest()), tmp_path)
    assert (tmp_path / "own/m2/a.m2").read_bytes() == CONTENT
    assert len(server.requests) == 3
    assert [path.name for path in tmp_path.iterdir()] == ["own"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"<html>Please log in</html>", "not a whole .tar.gz"),
        (packed("top/m2/a.m2")[:-4], "not a whole .tar.gz"),
        (packed("top/other.m2"), "lacks own/m2/a.m2"),
        (packed("top/m2/a.m2", "top/../../../out.m2"), "outside itself"),
    ],
    ids=["web page", "cut short", "other files", "climbing path"],
)
def test_a_wrong_archive_leaves_nothing(server, archive, tmp_path, body, cause):
    server.files["/a.tar.gz"] = body
    with pytest.raises(GecError, match=cause):
        fetch(archive, tmp_path)
    assert not list(tmp_path.iterdir())


def test_checksum_size_and_lasting_cuts_are_reported(server, archive, tmp_path, monkeypatch):
    with pytest.raises(GecError, match="sha256 is not"):
        fetch(replace(archive, sha256="0" * 64), tmp_path)
    monkeypatch.setattr(fetching, "MAX_UNPACKED_BYTES", 10)
    with pytest.raises(GecError, match="over 10 bytes"):
        fetch(archive, tmp_path)
    server.n_cuts = 99
    with pytest.raises(GecError, match="download failed"):
        fetch(archive, tmp_path)
    assert not list(tmp_path.iterdir())


def test_links_are_not_made(server, archive, tmp_path):
    server.files["/a.tar.gz"] = packed("top/link", "top/m2/a.m2")
    fetch(archive, tmp_path)
    assert [path.name for path in (tmp_path / "own").iterdir()] == ["m2"]


def test_nothing_is_requested_before_the_licence_is_accepted(server, data_command, capsys, monkeypatch):
    with pytest.raises(GecError, match="--accept-licences"):
        data_command("fetch", "jfleg.dev")
    assert "CC BY-NC-SA" in capsys.readouterr().err
    assert not server.requests
    keyboard = io.StringIO("yes\n")
    keyboard.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", keyboard)
    with pytest.raises(GecError, match="HTTP 404"):
        data_command("fetch", "jfleg.dev")


def test_one_failure_does_not_cost_the_rest(server, data_command, capsys):
    server.files["/conll14st-test-data.tar.gz"] = packed("top/noalt/official-2014.combined.m2")
    with pytest.warns(GecWarning, match="scores may differ"), pytest.raises(GecError, match="HTTP 404"):
        data_command("fetch", "conll13", "conll14", "--accept-licences")
    assert load_corpus(catalogue()["conll14"])[0].source == "A short sentence ."
    server.requests.clear()
    data_command("fetch", "conll14")
    assert not server.requests

    data_command("status")
    printed = " ".join(capsys.readouterr().out.split())
    for part in ("conll14 present", "conll13 missing", "gec-eb data fetch conll13", "Request NUCLE"):
        assert part in printed


@pytest.mark.parametrize(
    ("name", "advice"), [("nucle", "Request NUCLE"), ("conl14", "Choose from .*conll14")]
)
def test_what_cannot_be_fetched_says_why(data_command, name, advice):
    with pytest.raises(GecError, match=advice):
        data_command("fetch", name)


def test_each_archive_holds_the_files_that_the_catalogue_names():
    for archive in archives().values():
        assert archive.digests and set(archive.digests) <= set(archive.files)
        assert all(name.startswith(f"{archive.folder}/") for name in archive.files)
