import csv
import gzip
import io
import json
import zipfile
from datetime import datetime

import openpyxl
import pytest

from ensemble.errors import InputError
from stream.inputs.files import ReadOptions, read_posts
from stream.inputs.limits import FREE_EXPANSION_BYTES, MAX_RECORD_BYTES, MAX_TEXT_CHARACTERS
from stream.messages import Labeled

HEADER = ["id", "text", "label", "created_at"]
ROWS = [
    ["1790000000000000123", 'The café isn’t "bad", at all', "positive", "2024-03-02T18:05:00Z"],
    ["102", "late;\nagain", "negative", "2024-03-14T09:30:00Z"],
]
EXPECTED = [Labeled(id, text, time, label=label) for id, text, label, time in ROWS]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def table(rows=(HEADER, *ROWS), **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n", **dialect).writerows(rows)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def texts(posts):
    return [post.text for post in posts]


CSV = table()
JSONL = "".join(json.dumps(item) + "\n" for item in OBJECTS)
SAME_POSTS = {
    "clean.csv": CSV,
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf16.csv": table(delimiter="\t").encode("utf-16"),
    "utf16-no-bom.csv": CSV.encode("utf-16-be"),
    "windows.csv": CSV.replace("\n", "\r\n").encode("cp1252"),
    "old-mac.csv": CSV.replace("\n", "\r"),
    "semicolons.csv": table(delimiter=";"),
    "hint.csv": "sep=|\n" + table(delimiter="|", quoting=csv.QUOTE_ALL),
    "titled.csv": table([["Reviews", "", "", ""], ["Exported", "2024-04-01"], [], HEADER, *ROWS]),
    "gaps.csv": table([HEADER, ["", "", "", ""], ROWS[0], [], ROWS[1], []]),
    "joined.csv": table([HEADER, ROWS[0]]) + "\ufeff" + table([HEADER, ROWS[1]]),
    "names.csv": table([["Tweet ID", " FullText", "Airline Sentiment", "DATE (UTC)"], *ROWS]),
    "trailing.csv": table([[*row, ""] for row in (HEADER, *ROWS)]),
    "headerless.tsv": table(ROWS, delimiter="\t"),
    "day-first.csv": CSV.replace("2024-03-02T", "02/03/2024 ").replace("2024-03-14T", "14/3/24 "),
    "two-members.csv.gz": gzip.compress(CSV[:50].encode()) + gzip.compress(CSV[50:].encode()),
    "lines.jsonl": JSONL,
    "array.json": json.dumps(OBJECTS),
    "pretty.json": json.dumps(OBJECTS, indent=2).encode("utf-16"),
    "objects.json": "\n".join(json.dumps(item, indent=1) for item in OBJECTS),
    "named-list.json": json.dumps({"reviews": OBJECTS}),
    "columns.json": json.dumps(
        {name: dict(enumerate(row[at] for row in ROWS)) for at, name in enumerate(HEADER)}
    ),
    "titled-headerless.csv": table([["Export", "", "", ""], *ROWS]),
    "pasted.json": f"// exported\n```json\n{json.dumps(OBJECTS, indent=2)}\n```\n",
    "two-parts.js": "".join(f"window.YTD.tweets.part0 = {json.dumps([it])}\n" for it in OBJECTS),
    "wrapped.json": json.dumps({"count": 2, "data": OBJECTS}, indent=1),
    "reply.json": json.dumps({"status": 200, "message": "OK", "data": OBJECTS}),
    "commented.jsonl": f"// exported\n```jsonl\n{JSONL}```\n",
    "last-comma.jsonl": JSONL.replace('Z"}', 'Z", },'),
    "split.json": json.dumps({"columns": HEADER, "index": [0, 1], "data": ROWS}),
    "index.json": json.dumps(dict(enumerate(OBJECTS)), indent=1),
    "search.json": json.dumps({"hits": {"hits": [{"_source": item} for item in OBJECTS]}}),
    "units.csv": table([HEADER, ["-", "(free text)", "", "(UTC)"], *ROWS]),
    "totals.csv": table([HEADER, *ROWS, ["Total", "2", "", ""]]),
    "book.xlsx": workbook(
        Notes=[["Read me first"]],
        Posts=[
            ["Export"],
            [],
            HEADER,
            *([*row[:3], datetime.fromisoformat(row[3][:-1])] for row in ROWS),
        ],
    ),
}


@pytest.mark.parametrize("name", SAME_POSTS)
def test_every_way_to_save_posts_gives_the_same(read, name):
    assert read(SAME_POSTS[name], name, labels=True) == EXPECTED
    assert read(SAME_POSTS[name], "no-extension", labels=True) == EXPECTED


@pytest.mark.parametrize(
    "lines",
    [
        ["good, really", "bad, sorry", "fine, thanks"],
        ["message, please call me", "thanks, will do"],
        ["1, that is my score"],
        ["[VIDEO] wow", "{sigh}"],
        ['["Best" of] the year'],
        ['"Never again', 'they said"'],
        [":)", "data: all lost"],
        ["feedback", "<3"],
        ["<p><b>love it</b></p>"],
        ["var x = 5 broke again"],
        ["1,000 thanks to you", "2,000 miles for nothing", "3,500 is too much"],
        ["well,that was bad", "ok,good one", "yes,fine"],
        ["Thanks", "review, date", "see you", "bye"],
    ],
)
def test_prose_is_not_taken_for_a_format(read, lines):
    assert texts(read("\n".join(lines), "posts.txt")) == lines


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('text\ngood, really\n"bad, sorry"\n', ["good, really", "bad, sorry"]),
        ('great review\n"late,\nagain"\nok\n', ["great review", "late,\nagain", "ok"]),
        ("id,text\n1,good, really\n", ["good, really"]),
        ('id,text\n1,"never closed\n2,fine\n3,"ok"\n', ['"never closed', "fine", "ok"]),
        ('text,id\n"a "big", bad" day",1\n"a \\"big\\" day, yes",2\n', ['a "big" day, yes']),
        ('id\ttext\n1\t"opens\n2\tcloses"\n', ['"opens', 'closes"']),
        ('id, text\n1, "spaced, out" \n', ["spaced, out"]),
    ],
)
def test_careless_quoting(read, content, expected):
    assert texts(read(content)) == expected


def test_every_row_left_out_is_reported_with_its_line(read):
    long = "a" * (MAX_TEXT_CHARACTERS + 1)
    posts = read(f'Title\ntext,id\n"two\nlines",1\n\n,2\nun,quoted,3\n{long},4\nok,5\n')
    assert texts(posts) == ["two\nlines", "ok"]
    assert "line 7 skipped: 3 cells for 2 columns" in read.said
    assert "line 8 skipped: a text of 100,001 characters, over the limit" in read.said
    assert read.said.endswith(
        "read 2 posts, skipped 5: 1 above the table (line 1); 1 blank (line 5); "
        "1 empty text (line 6); 1 invalid (line 7); 1 oversize (line 8)"
    )


def test_a_broken_json_line_costs_only_itself(read):
    assert texts(read('{"text": "cut",\n{"text": "a"}\n{"x": 1}\n', "a.jsonl")) == ["a"]
    assert "1 undecodable (line 1); 1 textless (line 3)" in read.said


def test_a_gap_in_the_first_row_of_a_headerless_table_is_only_a_gap(read):
    posts = read("n/a,pos,nice one\nn/a,neg,bad one\n17.0,neg,so late\n", labels=True)
    assert [post.label for post in posts] == ["positive", "negative", "negative"]
    assert len({post.id for post in posts}) == 3


def test_the_fence_around_a_pasted_table_is_no_post(read):
    assert texts(read("```csv\ntext,label\nfine,pos\n```\n")) == ["fine"]


@pytest.mark.parametrize("end", ["\n", ",\n"])
def test_sentiment140_keeps_its_authors(read, end):
    (post,) = read("4,1467810369,Mon May 11 03:17:40 UTC 2009,kindle,ann,love it" + end)
    assert (post.id, post.author, post.text) == ("1467810369", "ann", "love it")


def test_flags_override_detection(read):
    (post,) = read("text,Words,key\nno,yes,k\n", text_column="words", id_column="3")
    assert (post.id, post.text) == ("k", "yes")
    assert texts(read("a:b\nc:d\n", delimiter=":", no_header=True, text_column="2")) == ["b", "d"]
    assert texts(read("id,text\n", input_format="lines")) == ["id,text"]
    assert texts(read("text\n最悪\n".encode("shift_jis"), encoding="shift_jis")) == ["最悪"]
    assert texts(read('{"a": {"b": "deep"}, "text": "no"}', text_column="a.b")) == ["deep"]
    book = workbook(One=[["text"], ["a"]], Two=[["text"], ["b"]])
    assert texts(read(book, sheet="two")) == ["b"]


def test_a_workbooks_escapes_do_not_reach_the_text(read):
    book = workbook(Posts=[["text"], ["late_x000D_\nagain _xD83D__xDE21_ _xD83D_ my_x_file"]])
    assert texts(read(book)) == ["late\nagain 😡 \ufffd my_x_file"]


def test_a_message_is_a_post_unless_it_comes_with_a_list_of_posts(read):
    assert texts(read('{"message": "hi", "data": [1]}', "a.json")) == ["hi"]
    assert texts(read('{"id": 1, "message": "hi", "data": [{"text": "re"}]}', "a.json")) == ["hi"]


def test_a_page_labelled_from_outside_keeps_its_includes(read):
    retweet = {"id": "1", "text": "RT cu…", "referenced_tweets": [{"type": "retweeted", "id": "2"}]}
    page = json.dumps({"data": [retweet], "includes": {"tweets": [{"id": "2", "text": "cut"}]}})
    assert texts(read(page, "negative.jsonl", labels=True)) == ["cut"]


def test_a_late_windows_byte_is_still_read(read):
    posts = read(("x" * 999 + "\n").encode() * 300 + b"caf\xe9\n", "a.txt")
    assert posts[-1].text == "café"
    assert "line 301 is not UTF-8" in read.said


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("niño", "cp1252"),
        ("très déçu… €€€", "cp1252"),
        ("£5", "utf-8"),
        ("a\0 padded export of fixed width", "utf-8"),
        ("ok", "utf-16-le"),
        ("😡😡😡", "utf-32"),
    ],
)
def test_a_short_text_keeps_its_letters(read, text, encoding):
    assert texts(read(f"{text}\n".encode(encoding), "a.txt")) == [text]


def test_joined_exports_may_differ_in_encoding(read):
    content = "niño 😡\n".encode() + "it’s a café\n".encode("cp1252")
    assert texts(read(content, "a.txt")) == ["niño 😡", "it’s a café"]


def test_an_array_may_hold_what_exporters_write_and_json_forbids(read):
    content = '[{"text": "cut \\ud83d", "likes": NaN}, {"text": "raw\ttab"},]'
    assert texts(read(content, "a.json")) == ["cut \ufffd", "raw\ttab"]


def test_a_stray_cell_far_from_the_table_is_harmless(read):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["A2"], book.active["XFD20000"] = "text", "@_xbabe_ hi", "x"
    book.save(buffer)
    assert texts(read(buffer.getvalue())) == ["@_xbabe_ hi"]


def test_a_gzip_bomb_is_refused_before_its_first_row(tmp_path):
    path = tmp_path / "posts.txt.gz"
    path.write_bytes(gzip.compress(b"a\n" * (FREE_EXPANSION_BYTES // 2 + 1)))
    with pytest.raises(InputError, match="expands to over"):
        next(read_posts([path], ReadOptions(), print))


@pytest.mark.parametrize(
    ("dates", "options", "first", "warns"),
    [
        (["24/03/15 10:00", "24/03/02"], {}, "2024-03-15T10:00:00Z", True),
        (["24-03-15", "24-04-30"], {}, "2024-03-15T00:00:00Z", True),
        (["15/03/24", "02/04/24"], {}, "2024-03-15T00:00:00Z", False),
        (["15/03/99"], {}, "1999-03-15T00:00:00Z", False),
        (["24/03/15"], {}, "2015-03-24T00:00:00Z", True),
        (["11/3/15"], {"date_order": "ymd"}, "2011-03-15T00:00:00Z", False),
    ],
)
def test_a_two_digit_year_may_come_first(read, dates, options, first, warns):
    posts = read("text,date\n" + "".join(f"a,{date}\n" for date in dates), **options)
    assert (posts[0].created_at, "--date-order" in read.said) == (first, warns)


def test_ambiguous_dates_are_never_guessed_in_silence(read):
    content = "text,date\na,01/02/2024\n"
    assert read(content)[0].created_at == "2024-01-02T00:00:00Z"
    assert "--date-order" in read.said
    assert read(content, date_order="dmy")[0].created_at == "2024-02-01T00:00:00Z"
    assert "warning" not in read.said
    assert read("text,date\na,soon\n")[0].created_at is None
    assert "line 2: 'soon' is not a time" in read.said


def one_row_of(cells):
    book, buffer = zipfile.ZipFile(io.BytesIO(workbook(Posts=[["text"]]))), io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in book.namelist():
            archive.writestr(name, book.read(name).replace(b"</row>", f"{cells}</row>".encode()))
    return buffer.getvalue()


def zipped(name, size):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, b" " * size)
    return buffer.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: "foo,bar\nx,y\n", {}, "'foo', 'bar'. Name it with --text-column"),
        (lambda: "kind,words\npost,hi there\ncomment,bye\n", {}, "'kind', 'words'"),
        (lambda: "Title\n\nfoo,bar\n1,hi there\n2,bye\n", {}, "'foo', 'bar'"),
        (lambda: CSV, {"id_column": "key"}, "no column 'key' for --id-column"),
        (lambda: '{"foo": "x"}\n', {}, "no row could be used .*--text-column"),
        (lambda: "text,date\na,13/01/24\nb,01/13/24\n", {}, "line 3: .* cannot be read day first"),
        (lambda: json.dumps(OBJECTS)[:-1], {}, "cut short"),
        (lambda: '[{"text": "a"},\n{"text": oops}]', {}, "line 2 is not valid JSON"),
        (lambda: "[" * 100_000, {}, "nested deeper than the limit"),
        (lambda: "a" * (MAX_RECORD_BYTES + 1), {}, "longer than the limit of 8 MiB"),
        (lambda: 'id,text\n1,"' + ("a" * 999 + "\n") * 9000, {}, "line 2 is longer than the limit"),
        (lambda: "id,text\n" + 'a","b\n' * 100_000, {}, "quotes that never close"),
        (lambda: gzip.compress(CSV.encode())[:-20], {}, "cut short"),
        (lambda: zipped("xl/a.xml", FREE_EXPANSION_BYTES + 1), {}, "expands to over"),
        (lambda: one_row_of("<c/>" * 15_000_000), {}, "past the limit of 16,384 cells"),
        (lambda: one_row_of("<c/>" * 20_000), {}, "past the limit of 16,384 cells"),
        (lambda: zipped("posts.csv", 1), {}, "Unzip it"),
        (lambda: SAME_POSTS["book.xlsx"][:-50], {}, "not a sound xlsx"),
        (lambda: SAME_POSTS["book.xlsx"], {"sheet": "x"}, "The sheets are 'Notes', 'Posts'"),
        (lambda: bytes(range(256)), {}, "binary data"),
        (lambda: "<?xml version='1.0'?><a/>", {}, "XML"),
        (lambda: CSV, {"encoding": "rot13"}, "--encoding"),
        (lambda: CSV, {"delimiter": "ab"}, "--delimiter"),
    ],
)
def test_what_cannot_be_read_is_refused_with_a_remedy(read, make, options, message):
    with pytest.raises(InputError, match=message):
        read(make(), **options)


def test_a_json_record_keeps_its_extra_as_a_raw_message_does(read):
    extras = [{"ticket": {"n": 7}}, {}, "a word", {"note": "x" * 20_000}]
    lines = "\n".join(json.dumps({"text": "so good", "extra": each}) for each in extras)
    assert [post.extra for post in read(lines, "posts.jsonl")] == [extras[0], None, None, None]
    assert "line 4: `extra` is left out" in read.said
    assert "extra.ticket" not in read.said
