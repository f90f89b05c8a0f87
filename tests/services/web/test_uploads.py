"""Uploading a file, through the routes and in a browser. No scorer runs, so posts stay in `raw`."""

import asyncio
import gzip
import io
import json
import sys
from contextlib import closing
from email import message_from_string
from types import SimpleNamespace

import openpyxl
import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from ensemble.errors import InputError
from stream.inputs.upload.job import Choices
from stream.services.web.calls import PERSON, Call, Person
from stream.services.web.noticeboard import Noticeboard
from stream.services.web.upload_relay import UploadRelay
from stream.services.web.upload_steps import UploadSteps
from stream.services.web.uploads import Uploads
from stream.services.web.views.uploads import cancel, receive, start
from stream.settings import load_settings
from stream.watch.brands import Brands
from tests.support import patience
from tests.support.kafka import produce, read_json, wait_until
from tests.support.openapi import check_exchange
from tests.support.web import Answer, labels_of, publish, scored

JSON = {"Content-Type": "application/json"}
# The real worker, but it holds its hundredth post until it is cancelled, and so cannot end first.
HELD_WORKER = """
import runpy, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
from stream.inputs.upload.accounting import AccountingLog

def held(log, items=AccountingLog.items):
    for number, item in enumerate(items(log), 1):
        if number == 100:
            signal.sigwait([signal.SIGTERM])
            signal.getsignal(signal.SIGTERM)()
        yield item

AccountingLog.items = held
runpy.run_module("stream.inputs.upload", run_name="__main__")
"""


class Uploaded:
    def __init__(self, site, name, content):
        self._site = site
        answer = site.send("PUT", f"/api/uploads?name={name}", content)
        assert answer.status == 201, answer.body
        self.path = f"/api/uploads/{answer.json['id']}"

    def settled(self):
        def finished():
            upload = self._site.get("uploads")["uploads"][-1]
            return upload["state"] not in ("checking", "importing") and upload

        return self._site.command.wait_until(finished)

    def choose(self, **choices):
        assert self._site.send("PUT", self.path, json.dumps(choices), JSON).status == 200
        return self.settled()

    def start(self, **body):
        self.settled()
        return self._site.send("POST", f"{self.path}/import", json.dumps(body), JSON)


@pytest.fixture
def upload(site):
    yield lambda name, content: Uploaded(site, name, content)
    for each in site.get("uploads")["uploads"]:
        assert site.send("DELETE", f"/api/uploads/{each['id']}").status == 204


def sent(site, word):
    return [post for post in read_json(site.kafka, site.topics.raw) if word in post.get("text", "")]


def test_row_numbers_overwrite_nothing_and_a_file_counts_once(site, upload):
    january = "id,text,date\n1,walrus one,2024-01-05\n1790000000000000001,walrus two,2024-01-06\n"
    february = "id,text,date\n1,walrus three,2024-02-05\n"
    for name, content in [
        ("jan.csv", january.encode()),
        ("feb.csv", february.encode()),
        ("again.csv.gz", gzip.compress(january.encode())),
    ]:
        file = upload(name, content)
        assert file.start().status == 200
        assert file.settled()["state"] == "sent"

    posts = {post["id"]: post for post in sent(site, "walrus")}
    assert sorted((it["text"], it["created_at"][:10], it["mode"]) for it in posts.values()) == [
        ("walrus one", "2024-01-05", "replay"),
        ("walrus three", "2024-02-05", "replay"),
        ("walrus two", "2024-01-06", "replay"),
    ]
    assert posts["1790000000000000001"]["text"] == "walrus two"


def test_a_fault_in_the_last_row_means_that_nothing_is_sent(site, upload):
    rows = "narwhal,13/01/2024\n" * 3000 + "narwhal,01/13/2024\n"
    file = upload("late.csv", f"text,date\n{rows}".encode())

    assert file.start().status == 400
    assert file.settled()["error"] == (
        "Row 3002: '01/13/2024' cannot be read day first, as the other dates are. "
        "Correct it, or change “Order of dates”."
    )
    assert sent(site, "narwhal") == []


def test_a_cancelled_import_says_how_much_was_sent(site, monkeypatch):
    monkeypatch.setattr("stream.services.web.uploads._CANCEL_SECONDS", patience.SECONDS)
    settings = load_settings(kafka={"bootstrap": site.kafka.bootstrap, "prefix": site.kafka.prefix})
    with closing(Uploads(settings)) as uploads:
        file = uploads.add("long.txt", "Ann")
        file.file.write(b"a post about a manatee\n" * 200)
        file.check(Choices())
        wait_until(lambda: file.state != "checking")

        held = [sys.executable, "-c", HELD_WORKER]
        monkeypatch.setattr("stream.services.web.uploads._WORKER", held)
        steps = UploadSteps(settings, uploads, SimpleNamespace(get_many=lambda ids: {}), Brands)
        page = SimpleNamespace(upload_relay=UploadRelay(Noticeboard(settings), uploads, steps))
        call = Call({}, {"id": file.id}, b"{}", Person("Ann", "editor"))
        start(page, call)
        wait_until(lambda: file.sent or file.error)
        body = bytes(cancel(page, call))

    answer = Answer(200, message_from_string("Content-Type: application/json"), body)
    check_exchange("DELETE", f"/api/uploads/{file.id}/import", None, answer)
    assert answer.json["state"] == "cancelled"
    assert answer.json["sent"] == len(sent(site, "manatee")) == 100


def test_a_file_over_the_limit_is_refused_before_it_is_read(site):
    answer = site.send("PUT", "/api/uploads?name=a.csv", None, {"Content-Length": str(10**12)})
    assert (answer.status, "limit of 500 MB" in answer.json["error"]) == (413, True)


@pytest.mark.parametrize(
    ("settings", "refusal"),
    [
        ({"web": {"max_upload_mb": 0.001}}, "over the limit"),
        ({"kafka": {"read_only": ["raw"]}}, "takes no files"),
    ],
)
def test_a_refused_stream_leaves_nothing_behind(settings, refusal):
    settings = load_settings(**settings)
    service = SimpleNamespace(settings=settings, uploads=Uploads(settings))

    async def handle(request):
        request[PERSON] = Person("Ann", "editor")
        try:
            return await receive(service, request)
        except InputError as error:
            return web.Response(text=str(error))

    async def unmeasured():
        yield b"text\n" * 1000

    async def put():
        app = web.Application()
        app.router.add_put("/", handle)
        async with TestClient(TestServer(app)) as client:
            return await (await client.put("/?name=a.csv", data=unmeasured())).text()

    assert refusal in asyncio.run(put())
    assert service.uploads._held == {}
    service.uploads.close()


def test_correcting_a_workbook_and_importing_it_with_its_labels(site, upload, tab):
    from playwright.sync_api import expect

    book = openpyxl.Workbook()
    book.active.append(["text", "id", "date", "author", "Notes"])
    book.active.append(["The wrong sheet", "9", "2024-01-01", "someone", ""])
    sheet = book.create_sheet("Mentions")
    for row in [
        ["Id", "Text", "Date", "Who wrote it", "Sentiment", "Language", "Region"],
        ["1", "<b>dugong</b> lost my bag", "01/02/2024 10:00", "kim", "angry", "en", "EU"],
        ["2", "", "02/02/2024 10:00", "lee", "positive", "en", "EU"],
    ]:
        sheet.append(row)
    book.save(content := io.BytesIO())

    tab.goto(f"{site.url}?view=sources")
    with tab.expect_file_chooser() as chooser:
        tab.get_by_role("button", name="Choose a file").press("Enter")
    chooser.value.set_files({"name": "m.xlsx", "mimeType": "", "buffer": content.getvalue()})
    tab.get_by_role("combobox", name="Sheet").select_option("Mentions")
    preview = tab.get_by_role("group", name="The first posts")
    expect(preview).to_contain_text("<b>dugong</b> lost my bag")
    expect(tab.get_by_text("Not imported: Who wrote it, Region")).to_be_visible()
    expect(tab.get_by_role("list", name="Worth a look")).to_contain_text("“Order of dates”")
    tab.get_by_role("combobox", name="Author").select_option("Who wrote it")
    tab.get_by_role("combobox", name="Order of dates").select_option("dmy")
    tab.get_by_role("combobox", name="Time zone").select_option("Europe/Paris")
    tab.get_by_role("checkbox", name="Use the labels").press("Space")
    region = tab.get_by_role("region", name="Upload", exact=True)
    expect(region.get_by_role("alert")).to_contain_text("Say what each means below.")
    tab.get_by_role("combobox", name="“angry” means").select_option("negative")
    expect(preview).to_contain_text("Negative")
    tab.get_by_text("1 row will be left out").click()
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Download the whole list").click()
    assert download.value.path().read_text("utf-8-sig").splitlines()[1:] == ["3,No text,"]

    tab.get_by_role("button", name="Import 1 post").press("Enter")
    expect(tab.get_by_text("Sent 1 post.")).to_be_visible()
    (post,) = sent(site, "dugong")
    assert (post["author"], post["created_at"]) == ("kim", "2024-02-01T09:00:00Z")
    (label,) = labels_of(site, post["id"])
    assert (label["label"], label["origin"], bool(label["by"])) == ("negative", "targeted", True)
    produce(site.kafka, site.topics.labeled, [(post["id"], None)])
    publish(site, scored(post["id"], post["text"]))
    expect(tab.get_by_text("Imported 1 post.")).to_be_visible()

    tab.get_by_role("button", name="Upload another file").press("Enter")
    expect(region).to_be_focused()
    dropped = tab.evaluate_handle(
        "const d = new DataTransfer(); d.items.add(new File(['%PDF-1'], 'a.pdf')); d"
    )
    tab.get_by_text("Drop a file").dispatch_event("drop", {"dataTransfer": dropped})
    expect(region.get_by_role("alert")).to_contain_text("This is a PDF file.")
