"""`polarity export`, read back as a warehouse would read it."""

import csv
import hashlib
import json
import random
import re
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.spreadsheet import original_cell
from stream.store.handling import Actions, Mark, Mute
from stream.store.posts import DAY
from stream.tools.export.bookmarks import file_beside
from stream.tools.export.rows import EXPORT_COLUMNS
from stream.tools.export.run import Export
from tests.store import oracle
from tests.support.commands import run
from tests.support.kafka import free_port
from tests.support.needs import library
from tests.support.web import NOON, add, delete, iso, label, scored, store_at

pytestmark = pytest.mark.slow

duckdb, pandas, parquet = map(library, ("duckdb", "pandas", "pyarrow.parquet"))

ROOT = Path(__file__).parents[3]
FORMATS = ("parquet", "xlsx", "csv", "jsonl")
NAMES = [column.name for column in EXPORT_COLUMNS]
LONG_ID, FORMULA = "1234567890123456789012", '=HYPERLINK("x"), said\n@acme 😡'
EXTRA = {"ticket": 9007199254740993, "customer.tier": "gold"}
TWO_BRANDS = {"Acme": "negative", "Rival; Inc: x": "positive"}


@pytest.fixture
def store(tmp_path):
    (tmp_path / "desk").mkdir()
    with store_at(tmp_path / "desk" / "posts.sqlite") as opened:
        yield opened


@pytest.fixture
def filled(store):
    first = {"created_at": "2026-06-01T13:30:00.5+02:00", "lang": "de", "followers": 12}
    add(
        store,
        scored(LONG_ID, FORMULA, "negative", at=NOON + 2, brands=TWO_BRANDS, extra=EXTRA, **first),
        scored("007", "R&amp;D", at=NOON + 1, brands={"Acme": "neutral"}, created_at=iso(NOON)),
        scored("3", "42", at=NOON, author="ann", source="x", created_at="soon", likes=10**30),
        scored("gone", at=NOON),
        themes={LONG_ID: ["bags", "delays"]},
    )
    label(store, "007", "R&D", "positive")
    delete(store, "gone")
    return store


def export(store, out, since=None, retention_days=30, **filters):
    """Returns what it said."""
    said = []
    Export(out, out.suffix[1:], filters, since, said.append).run(store, retention_days)
    return "\n".join(said)


def read(path):
    """Each row as its format holds it."""
    if path.suffix == ".parquet":
        return parquet.read_table(path).to_pylist()
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in path.read_bytes().splitlines()]
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    from openpyxl import load_workbook

    names, *rows = load_workbook(path)["posts"].values
    return [dict(zip(names, row, strict=True)) for row in rows]


def is_removal(row):
    return bool({row["deleted"], row["left_filter"]} & {True, "true"})


@pytest.mark.parametrize(("seed", "ending"), [*enumerate(FORMATS)])
def test_the_changes_make_an_earlier_export_equal_to_a_fresh_one(store, tmp_path, seed, ending):
    chance = random.Random(seed)
    events = oracle.Oracle(chance)
    filters = [{}, {"brand": "Acme", "label": "negative"}, {"status": "open"}, {"lang": "de"}][seed]
    copy, previous, removed = {}, None, 0
    for step, updates in enumerate([0, 20, 5, 0, 0, 12, 3, 8]):
        for _ in range(updates):
            store.apply(events.random_update())
        if step in (2, 6):
            events.rejudge_some(store.backlog())
        export(store, out := tmp_path / f"{step}.{ending}", previous, **filters)
        rows, previous = read(out), out
        assert updates or not rows
        for row in rows:
            removed += bool(copy.pop(row["id"], None)) and is_removal(row)
        copy |= {row["id"]: row for row in rows if not is_removal(row)}
        export(store, fresh := tmp_path / f"fresh.{ending}", **filters)
        assert copy == {row["id"]: row for row in read(fresh)}
    assert copy and removed


def in_pandas(path):
    """As docs/export.md says."""
    times = ["time", "created_at", "received_at"]
    dtype = {"id": str} | dict.fromkeys(times, "datetime64[us, UTC]")
    return {
        ".parquet": lambda: pandas.read_parquet(path),
        ".xlsx": lambda: pandas.read_excel(path, dtype={"id": str, "text": str}),
        ".csv": lambda: pandas.read_csv(path, dtype={"id": str, "text": str}, parse_dates=times),
        ".jsonl": lambda: pandas.read_json(path, lines=True, dtype=dtype),
    }[path.suffix]()


def in_duckdb(path):
    reader = f"read_csv('{path}', types = {{'id': 'VARCHAR'}})"
    return duckdb.sql(f"FROM {reader}" if path.suffix == ".csv" else f"FROM '{path}'")


@pytest.mark.parametrize("ending", FORMATS)
def test_pandas_reads_the_types_and_values(filled, tmp_path, ending):
    out = tmp_path / f"posts.{ending}"
    assert export(filled, out) == f"{out}: 3 post(s)"
    frame = in_pandas(out)
    assert list(frame) == NAMES
    kinds = {name: frame[name].dtype.kind for name in ("time", "created_at", "net", "reach")}
    assert kinds == {"time": "M", "created_at": "M", "net": "f", "reach": "i"}
    assert (frame.deleted.dtype, frame.deleted.any()) == (bool, False)
    assert list(frame.id) == [LONG_ID, "007", "3"]
    texts = list(frame.text.map(original_cell) if ending == "csv" else frame.text)
    assert (texts, frame.text[0] == FORMULA) == ([FORMULA, "R&D", "42"], ending != "csv")
    assert list(frame.counted_label) == ["negative", "positive", "neutral"]
    assert (frame.predicted_label[1], frame.label[1], frame.net[1]) == ("neutral", "positive", 1)
    assert frame.created_at[0].tz_localize(None) == datetime(2026, 6, 1, 11, 30, 0, 500_000)
    assert (frame.lang[0], frame.followers[0], frame.likes.isna().all()) == ("de", 12, True)

    first, is_nested = frame.iloc[0], ending in ("parquet", "jsonl")
    assert (first.extra if ending == "jsonl" else json.loads(first.extra)) == EXTRA
    assert list(first.themes if is_nested else first.themes.split("; ")) == ["bags", "delays"]
    verdicts = first.brand_verdicts if is_nested else json.loads(first.brand_verdicts)
    assert {each["brand"]: each["counted_label"] for each in verdicts} == TWO_BRANDS


@pytest.mark.parametrize("ending", ["parquet", "csv", "jsonl"])
def test_duckdb_reads_the_types_and_joins_on_extra(filled, tmp_path, ending):
    export(filled, out := tmp_path / f"posts.{ending}")
    posts = in_duckdb(out)
    types = {name: str(kind).split()[0] for name, kind in zip(NAMES, posts.types, strict=True)}
    expected = {"id": "VARCHAR", "net": "DOUBLE", "followers": "BIGINT", "deleted": "BOOLEAN"}
    expected |= dict.fromkeys(["time", "created_at", "received_at"], "TIMESTAMP")
    assert types.items() >= expected.items()
    joined = posts.filter(f"(extra::JSON ->> 'ticket')::BIGINT = {EXTRA['ticket']}")
    assert joined.select("id, epoch(time)").fetchall() == [(LONG_ID, NOON + 2)]


def test_the_warehouse_recipe_in_the_manual(filled, tmp_path, monkeypatch):
    manual = (ROOT / "docs" / "export.md").read_text()
    create, apply, ask = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    warehouse = duckdb.connect()
    export(filled, Path("0001.parquet"))
    warehouse.execute(create)
    add(filled, scored("new", label="negative", brands={"Acme": "negative"}, extra={"ticket": 5}))
    add(filled, actions=Actions(mutes={"ann": Mute("kim", oracle.AT)}))
    delete(filled, LONG_ID)
    said = export(filled, Path("0002.parquet"), Path("0001.parquet"))
    assert "1 new or changed, 1 deleted and 1 out of the filter" in said
    for _ in range(2):
        warehouse.execute(apply)
    assert sorted(warehouse.sql(ask).fetchall(), key=str) == [
        ("5", "Acme", "negative"),
        (None, "Acme", "positive"),
    ]


@pytest.mark.usefixtures("on_sqlite")
def test_the_command_takes_the_pages_filters(filled, tmp_path):
    add(filled, actions=Actions(marks={"3": Mark("irrelevant", "kim", oracle.AT)}))
    for flags, expected in [
        ([], [LONG_ID, "007"]),
        (["--brand", "Acme", "--label", "positive"], ["007"]),
        (["--brand", "Acme", "--label", "positive", "--labels", "model"], []),
        (["-q", "said OR 42", "--lang", "German", "--theme", "bags"], [LONG_ID]),
        (["--status", "any", "--author", "@Ann", "--source", "X"], ["3"]),
        (["--from", iso(NOON + 2)], [LONG_ID]),
        (["--to", iso(NOON + 2)], ["007"]),
        (["--copies-of", "007"], ["007"]),
        (["--period", "24h"], []),
        (["--assignee", "kim"], []),
    ]:
        run("export", "--data", tmp_path / "desk", "--out", out := tmp_path / "x.csv", *flags)
        assert [row["id"] for row in read(out)] == expected, flags


def test_a_mistyped_brand_or_theme_is_warned_of(filled, tmp_path):
    out = tmp_path / "posts.csv"
    assert "the brand 'Acne'. Check --brand." in export(filled, out, brand="Acne")
    assert "the brand 'acme'. Did you mean 'Acme'?" in export(filled, out, brand="acme")
    assert "the theme 'bag'. Check --theme." in export(filled, out, theme="bag")
    assert "the theme 'BAGS'. Did you mean 'bags'?" in export(filled, out, theme="BAGS")
    assert export(filled, out, brand="Acme", theme="bags", lang="fr") == f"{out}: 0 post(s)"


@pytest.mark.usefixtures("on_sqlite")
def test_bad_flags_are_refused_and_write_nothing(filled, tmp_path):
    export(filled, first := tmp_path / "first.csv")
    before = sorted(tmp_path.iterdir())
    for flags, reason in [
        (["--out", tmp_path / "x.pdf"], "Cannot write a .pdf file"),
        (["--out", tmp_path], "is not a file"),
        (["--out", filled.name, "--format", "csv"], "is also an input"),
        (["--out", first, "--since", first], "is also an input"),
        (["--since", tmp_path / "absent.csv"], "is not a file"),
        (["--since", first, "--copies-of", "3"], "cannot follow the copies"),
        (["--label", "angry"], "label must be one of"),
        (["--period", "7d", "--from", "2026-01-01"], "either --period"),
        (["--data", tmp_path], "holds no desk"),
    ]:
        with pytest.raises(InputError, match=reason):
            run("export", "--data", tmp_path / "desk", "--out", tmp_path / "x.csv", *flags)
    assert sorted(tmp_path.iterdir()) == before


@pytest.mark.parametrize("ending", FORMATS)
def test_since_refuses_a_file_that_it_cannot_follow(filled, tmp_path, ending):
    out, first = tmp_path / "out.jsonl", tmp_path / f"first.{ending}"
    export(filled, first, brand="Acme")
    with pytest.raises(InputError, match="with --brand Acme, and this export has no filter"):
        export(filled, out, first)
    with store_at(tmp_path / "other") as other, pytest.raises(InputError, match="another store"):
        export(other, out, first, brand="Acme")
    if (beside := file_beside(first)).exists():
        written = beside.read_text()
        beside.write_text(re.sub(r'("exported_at":\d+)', r"\g<1>000", written))
        with pytest.raises(InputError, match="is damaged"):
            export(filled, out, first, brand="Acme")
        beside.write_text(written)
    first.write_bytes(first.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"is damaged|has been changed"):
        export(filled, out, first, brand="Acme")
    frame = pandas.DataFrame({"id": ["1"]})
    writers = {"parquet": frame.to_parquet, "xlsx": frame.to_excel}
    writers.get(ending, frame.to_csv)(foreign := tmp_path / f"foreign.{ending}")
    with pytest.raises(InputError, match=r"was not written by|has no foreign.*since beside it"):
        export(filled, out, foreign)
    assert not out.exists()


def test_a_store_that_is_down_promises_no_second_try(tmp_path):
    library("opensearchpy")
    down = f"http://127.0.0.1:{free_port()}/posts"
    with pytest.raises(ServiceError, match=r"does not answer\. Check that it is running\.$"):
        run("export", "--store", down, "--out", tmp_path / "posts.csv")
    assert not list(tmp_path.iterdir())


def test_an_old_export_is_warned_of_and_then_refused(filled, tmp_path, monkeypatch):
    export(filled, first := tmp_path / "first.jsonl")
    delete(filled, "3")
    filled.close()

    def after(days):
        monkeypatch.setattr(time, "time", lambda: datetime.now(UTC).timestamp() + days * DAY)
        with store_at(filled.name, retention_days=30) as store:
            store.maintain()
            return export(store, tmp_path / "next.jsonl", first)

    assert re.search(r"older than the 30 days.*\n.* 0 new or changed, 1 deleted", after(31))
    with pytest.raises(InputError, match=r"too old.*Leave out --since"):
        after(61)


@pytest.mark.usefixtures("on_sqlite")
def test_a_bookmark_in_its_first_form_can_still_be_followed(tmp_path):
    shutil.copy(ROOT / "tests/fixtures/post-store-v4.sqlite", tmp_path / "posts.sqlite")
    with store_at(tmp_path / "posts.sqlite") as store:
        (first := tmp_path / "first.jsonl").touch()
        bookmark = {"checkpoint": store.facts()["a checkpoint"], "exported_at": NOON, "filters": {}}
        bookmark |= {"start": 0, "end": 8592480000, "sha256": hashlib.sha256().hexdigest()}
        (tmp_path / "first.jsonl.since").write_text(json.dumps(bookmark))
        export(store, out := tmp_path / "next.jsonl", first)
    assert {row["id"]: row["deleted"] for row in read(out)} == {"1": False, "deleted later": True}


def test_excels_limits(filled, tmp_path, monkeypatch):
    add(filled, scored("long", "😡" * 20_000))
    out = tmp_path / "posts.xlsx"
    assert "1 cell(s) were cut" in export(filled, out)
    monkeypatch.setattr("stream.tools.export.run.EXCEL_ROWS", 4)
    with pytest.raises(InputError, match=r"holds 3 posts, and this export has 4.*\.parquet"):
        export(filled, out)
    assert len(read(out)) == 4


@pytest.mark.parametrize("ending", FORMATS)
def test_a_failed_export_leaves_the_earlier_file(filled, tmp_path, monkeypatch, ending):
    def fail(*_):
        raise OSError(28, "No space left on device")

    export(filled, out := tmp_path / f"posts.{ending}")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr("stream.tools.export.run.export_rows", fail)
    with pytest.raises(ServiceError, match=r"Cannot write .*posts.*No space left"):
        export(filled, out)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.iterdir()} == before
