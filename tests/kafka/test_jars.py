import hashlib
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.kafka.local.jars import Jar, classpath, fetch, pinned_jars

CONTENT = b"jar" * 50_000
JARS = [Jar("org.example", name, "1.0", hashlib.sha256(CONTENT).hexdigest()) for name in "ab"]


@pytest.fixture
def repository():
    """A Maven repository on loopback. `faults` says how the next downloads go wrong."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.endswith(".jar"):
                self.send_error(404)
                return
            server.downloads.append(self.path)
            fault = server.faults.pop() if server.faults else None
            self.send_response(200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write({"cut": CONTENT[:999], "altered": CONTENT.upper()}.get(fault, CONTENT))

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.faults, server.downloads = [], []
        server.remotes = {"test": f"http://127.0.0.1:{server.server_port}"}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_jars_are_downloaded_once_with_progress(tmp_path, repository):
    steps = []
    for _ in range(2):
        paths = fetch(JARS, tmp_path, lambda *step: steps.append(step[1:]), repository.remotes)
    assert [path.read_bytes() for path in paths] == [CONTENT, CONTENT]
    assert sorted(repository.downloads) == [f"/org/example/{n}/1.0/{n}-1.0.jar" for n in "ab"]
    assert steps == [(0, 2), (1, 2), (2, 2)]


def test_an_interrupted_download_is_tried_again(tmp_path, repository):
    repository.faults = ["cut", "cut"]
    (path,) = fetch(JARS[:1], tmp_path, repositories=repository.remotes)
    assert path.read_bytes() == CONTENT


def test_a_jar_with_the_wrong_hash_is_never_kept(tmp_path, repository):
    repository.faults = ["altered"] * 3
    with pytest.raises(ServiceError, match=r"a-1\.0\.jar.*pinned SHA-256.*KAFKA_HOME"):
        fetch(JARS[:1], tmp_path, repositories=repository.remotes)
    assert not list(tmp_path.iterdir())


def test_a_damaged_cache_is_repaired_and_tidied(tmp_path, repository):
    (tmp_path / "a-1.0.jar").write_bytes(CONTENT[:10])
    (tmp_path / "b-1.0.jar").write_bytes(CONTENT)
    (tmp_path / "partial-of-a-killed-run").mkdir()
    os.utime(tmp_path / "partial-of-a-killed-run", (0, 0))
    fetch(JARS, tmp_path, repositories=repository.remotes)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT, CONTENT]
    assert len(repository.downloads) == 1


def test_first_uses_at_the_same_time_all_succeed(tmp_path, repository):
    def use(_):
        return [p.read_bytes() for p in fetch(JARS, tmp_path, repositories=repository.remotes)]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(use, range(3))) == [[CONTENT, CONTENT]] * 3


def test_kafka_home_is_used_instead(tmp_path, monkeypatch):
    monkeypatch.setenv("KAFKA_HOME", str(tmp_path))
    with pytest.raises(InputError, match="holds no Kafka jars"):
        classpath()
    (tmp_path / "libs").mkdir()
    (tmp_path / "libs" / "kafka_2.13-4.2.0.jar").touch()
    assert classpath() == [tmp_path / "libs" / "kafka_2.13-4.2.0.jar"]


def test_pinned_jars_can_share_one_folder():
    jars = pinned_jars()
    assert len({jar.filename for jar in jars}) == len(jars) > 0
