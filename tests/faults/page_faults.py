"""What can happen to the page. Afterwards it must hold each post once, and no deleted one."""

import csv
import io
import resource
from collections import Counter

from stream.kafka.local.broker import LocalBroker
from tests.faults.broker_faults import outage
from tests.support.kafka import http_get


def killed(rig):
    """`kill -9` of the page, and a new one started on its store."""
    page = _the_page(rig)
    rig.burst()
    stored = page.metric("web_posts")
    rig.wait(lambda: page.metric("web_posts") > stored)
    with rig.recovery():
        rig.release(page).kill()
        page = _the_page(rig)
    _check_posts(rig, page)


def disk_full(rig):
    """The page's disk full, then freed."""
    page = _the_page(rig)
    # Past this size every write fails, as on a full disk. Its log file stays below it.
    pid, limit = page.process.pid, resource.RLIMIT_FSIZE
    before = resource.prlimit(pid, limit, (50_000, resource.RLIM_INFINITY))
    rig.burst()
    rig.wait(lambda: page.metric("web_feed_failures_total", reason="store") >= 3)
    assert http_get(page.port, "/api/overview")[0] == 200
    with rig.recovery():
        resource.prlimit(pid, limit, before)
        rig.wait(page.is_ready)
    _check_posts(rig, page)


def broker_away(rig):
    """`kill -9` of the broker under the page, away until the page reports it."""
    page = _the_page(rig)
    with outage(rig, LocalBroker.kill):
        rig.wait(lambda: page.metric("web_feed_failures_total", reason="kafka"))
        assert http_get(page.port, "/api/overview")[0] == 200
    with rig.recovery():
        rig.wait(page.is_ready)
    _check_posts(rig, page)


def _the_page(rig):
    [page] = rig.parts("web") or [rig.start("web", "--store", rig.folder / "posts.sqlite")]
    rig.wait(page.is_ready)
    return page


def _check_posts(rig, page):
    with rig.load.paused():
        rig.wait_for_commits()
        expected = rig.ledger.surviving_posts()
        rig.wait(lambda: page.metric("web_posts") == expected.total())
        export = http_get(page.port, "/api/posts.csv")[1].removeprefix("\ufeff")
    ids = (row["id"] for row in csv.DictReader(io.StringIO(export, newline="")))
    assert Counter(None if each.startswith(rig.topics.raw) else each for each in ids) == expected
