import json
import re
import signal
import socket
import urllib.request

import psutil

from stream.tools.backup.archive import open_archive
from stream.tools.up.parts import listening_error
from tests.support.kafka import free_port, http_get, scrape, wait_until
from tests.support.processes import has_ended, with_argument

TOKEN = "a-secret-of-the-page"
POSTS = "id,text\n1,Acme lost my bag\n2,I love Acme\n"


def api(port, route, body=None, method=None):
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/api/{route}",
        json.dumps(body).encode() if isinstance(body, dict) else body,
        {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"},
        method=method,
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)


def test_a_desk_outlives_its_parts_a_crash_and_a_move(tmp_path, spawn, polarity, jetstream):
    data, port, metrics_port = tmp_path / "my desk", free_port(), free_port()
    data.mkdir()
    (data / "polarity.toml").write_text(
        f"""
        brands = [{{name = "Acme"}}]
        scorer.effort = "fast"
        up.metrics_port = {metrics_port}
        ingest.sources = [{{name = "sky", kind = "bluesky", url = "{jetstream.url}"}}]
        """
    )
    (tmp_path / "posts.csv").write_text(POSTS)
    jetstream.post("Acme is fine, live")

    def start():
        up = spawn("up", "--data", data, "--port", port, env={"POLARITY_WEB__TOKEN": TOKEN})
        up.wait_until_ready(port, 280)
        up.wait_for_log("The page is at")
        return up, psutil.Process(up.process.pid).children(recursive=True)

    def address(pattern):
        return int(re.search(pattern + r" +(?:http://)?127.0.0.1:(\d+)", up.log)[1])

    up, processes = start()
    for part in ("scorer", "trainer", "alerter", "source-sky", "sources"):
        # The page goes by the desk's last probes, and a part may have had a setback since.
        up.wait_until_ready(address(part))
    assert "Another `polarity up`" in polarity("up", "--data", data, expect=1).stderr

    with_argument("scorer", processes)[0].kill()
    up.wait_until(lambda: "scorer: " in http_get(port, "/readyz")[1])
    polarity("replay", tmp_path / "posts.csv", "--config", data / "running.toml")
    up.wait_until(lambda: api(port, "status")["posts"] == 3)
    up.wait_for_log("scorer is ready again")
    restarts = scrape(metrics_port).series("polarity_part_restarts_total")
    assert {each.labels["part"] for each in restarts if each.value} == {"scorer"}
    api(port, "labels", {"id": "2", "label": "negative"})

    def upload():
        return api(port, "uploads")["uploads"][0]

    api(port, "uploads?name=more.csv", b"id,text\n1,Acme was late again\n", "PUT")
    up.wait_until(lambda: upload()["state"] == "ready")
    api(port, f"uploads/{upload()['id']}/import", {})
    up.wait_until(lambda: upload()["visible"] == 1)
    up.wait_until(lambda: api(port, "sources")["sources"][0]["state"] == "connected")

    processes = psutil.Process(up.process.pid).children(recursive=True)
    up.process.kill()
    old_port = address("  kafka")
    wait_until(
        lambda: all(map(has_ended, processes)) and not listening_error("127.0.0.1", old_port)
    )
    data = data.rename(tmp_path / "moved")
    jetstream.post("Acme posted while the desk was down")
    with socket.create_server(("127.0.0.1", old_port)):
        up, processes = start()

    assert "Kafka has moved" in up.log
    up.wait_until(lambda: api(port, "status")["posts"] == 5)
    assert api(port, "post?id=2")["post"]["correction"]["label"] == "negative"
    assert up.stop(signal.SIGINT) == 0
    assert all(map(has_ended, processes))
    assert (data / "kafka/topics/.kafka_cleanshutdown").exists()
    assert "Traceback" not in up.log
    told = polarity("backup", "--data", data, "--out", tmp_path / "backup.zip").stderr
    assert "5 post(s) and 1 label(s)" in told
    with open_archive(tmp_path / "backup.zip") as archive:
        assert b"sky" in {record.key for record in archive.records("ingested")}
    written = [*data.glob("*.toml"), *data.glob("logs/*")]
    assert len(written) == 10
    assert not any(TOKEN in text for text in [up.log, *(file.read_text() for file in written)])
