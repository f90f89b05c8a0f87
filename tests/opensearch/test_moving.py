"""Moving between SQLite and OpenSearch, by a backup and a restore."""

import csv
import time
import zipfile
from types import SimpleNamespace

import pytest
from prometheus_client import CollectorRegistry

from ensemble.errors import InputError
from stream.services.indexer.service import Indexer
from stream.services.indexer.status import reported_status
from stream.store import open_store
from stream.store.interface import StoreUnavailableError
from stream.store.posts import DAY, Period, PostQuery
from tests.support.commands import run
from tests.support.kafka import free_port, wait_until
from tests.support.opensearch_gate import Gate
from tests.support.web import iso, scored

NOTE = b'{"id": "n", "by": "Ana", "at": "2026-01-01T00:00:00Z", "text": "Call them"}'
LABELS = ("negative", "neutral", "positive")
NEXT_MIDNIGHT = int(time.time() // DAY + 2) * DAY


def figures(desk):
    """What the page would show, which must not depend on the engine."""
    fortnight = Period(NEXT_MIDNIGHT - 14 * DAY, NEXT_MIDNIGHT, DAY)
    with open_store(desk.settings, "read") as store:
        return {
            "posts": [each for page in store.scan(PostQuery(status="any")) for each in page],
            "days": store.tallies(fortnight, PostQuery()),
            "brands": store.breakdown(fortnight, PostQuery(), "brand"),
            "authors": store.top_authors(PostQuery(), 5),
            "deleted": store.deleted_among(["0", "1"]),
        }


@pytest.fixture(scope="module")
def old(new_deployment):
    """On SQLite, with posts on two days, and a backup."""
    desk = new_deployment()
    desk.send(
        "scored",
        *(
            scored(n, f"post {n}", LABELS[n % 3], ago=n % 2 * DAY + n, author=f"a{n % 4}",
                   brands={"Acme" if n % 5 else "Rivalco": LABELS[n % 2]})
            for n in range(40)
        ),
    )  # fmt: skip
    desk.send("deleted", ("0", iso(0)))
    desk.send("labeled", {"id": "1", "text": "post 1", "label": "positive"})
    desk.send("actions", ("note/n/2", NOTE))
    assert len(desk.index()[0]) == 39
    file = desk.config.with_name("backup.zip")
    desk.back_up(file)
    return SimpleNamespace(desk=desk, file=file, figures=figures(desk))


def test_a_whole_deployment_moves_there_and_back_and_its_login_stays_behind(
    old, new_deployment, new_http_address, opensearch, tmp_path
):
    with Gate(opensearch, login="mover:hidden") as gate:
        address = new_http_address().replace(opensearch, gate.url.replace("//", "//mover:hidden@"))
        there = new_deployment(web={"store": address, "retention_days": 40})
        told = there.restore(old.file)
        assert figures(there) == old.figures
        with pytest.raises(InputError, match="not empty: the store") as refusal:
            there.restore(old.file)
        run("export", "--out", tmp_path / "posts.csv", "--config", there.config)
        told += there.back_up(tmp_path / "back.zip") + str(refusal.value)

    with (tmp_path / "posts.csv").open(encoding="utf-8-sig") as rows:
        assert len(list(csv.DictReader(rows))) == 39
    with zipfile.ZipFile(tmp_path / "back.zip") as backup:
        held = b"".join(map(backup.read, backup.namelist())).decode() + told
    assert "retention_days = 40" in held and "hidden" not in held and "mover" not in held
    back = new_deployment()
    back.restore(tmp_path / "back.zip")
    assert back.index()[1] == {}
    assert figures(back) == old.figures


def test_the_store_alone_moves_there_and_back_and_reads_on(
    old, new_deployment, new_http_address, tmp_path
):
    kafka = {"prefix": old.desk.kafka.prefix}
    there = new_deployment(kafka=kafka, web={"store": new_http_address()})
    old.desk.send("scored", scored("after the backup"))
    there.restore(old.file, "--store-only")
    assert figures(there) == old.figures

    with open_store(there.settings, "write") as store:
        indexer = Indexer(there.settings, store, CollectorRegistry(), "indexer")
        indexer.start(pytest.fail)
        try:
            wait_until(lambda: store.get("after the backup"))
            # The backup brought along the last report of the file's indexer, which has stopped.
            wait_until(lambda: not reported_status(store.facts()).not_ready())
            with pytest.raises(InputError, match="while 1 indexer"):
                there.restore(old.file, "--store-only", "--store", new_http_address())
        finally:
            wait_until(indexer.stop)
        assert (store.summary().posts, store.losses()) == (40, [])

    there.back_up(tmp_path / "back.zip")
    back = new_deployment(kafka=kafka)
    back.restore(tmp_path / "back.zip", "--store-only")
    assert figures(back) == figures(there)
    assert (len(back.index()[0]), back.index()[1]) == (40, {})


@pytest.mark.parametrize("options", [[], ["--store-only"]], ids=["whole", "store alone"])
def test_a_restore_that_loses_the_cluster_halfway_is_finished_by_the_next(
    options, old, new_deployment, new_http_address, opensearch
):
    """Nothing gets through to tidy up, so the store is left as a kill would leave it."""

    class Failing(Gate):
        is_down = False

        def _forward(self, request, body):
            if self.is_down:
                return 503, "text/plain", b""
            answer = super()._forward(request, body)
            self.is_down = b"post 39" in body and b'"errors":true' not in answer[2]
            return answer

    address = new_http_address()
    kafka = {"prefix": old.desk.kafka.prefix} if options else {}
    there = new_deployment(kafka=kafka, web={"store": address})
    with Failing(opensearch) as gate, pytest.raises(StoreUnavailableError):
        there.restore(old.file, *options, "--store", address.replace(opensearch, gate.url))
    with pytest.raises(InputError, match="has not finished"):
        figures(there)
    there.restore(old.file, *options)
    assert figures(there) == old.figures


def test_a_cluster_that_is_down_is_not_taken_for_an_empty_store(old, new_deployment, tmp_path):
    there = new_deployment(web={"store": f"http://127.0.0.1:{free_port()}"})
    for move in (lambda: there.restore(old.file), lambda: there.back_up(tmp_path / "none.zip")):
        with pytest.raises(StoreUnavailableError, match="does not answer"):
            move()
    assert there.identify(there.topics.labeled) is None
