import io
from pathlib import Path

import openpyxl
import pytest

from ensemble.errors import InputError
from stream.outputs import ExcelTable, output_format
from stream.spreadsheet import TableColumn


@pytest.mark.parametrize(
    "name",
    ["a.jsonl", "a.json", "a.NDJSON", "a.txt", "a", "/dev/stdout", "tmp.Xb3kQ9aZ1c", "a.2024"],
)
def test_names_that_promise_no_other_format_get_json_lines(name):
    assert output_format(Path(name)) == "jsonl"


@pytest.mark.parametrize("name", ["a.tsv", "a.xls", "a.csv.gz", "a.pdf", "a.xyz"])
def test_other_endings_need_the_flag(name):
    with pytest.raises(InputError, match="--format"):
        output_format(Path(name))
    assert output_format(Path(name), "csv") == "csv"


def excel(texts):
    output, said = io.BytesIO(), []
    table = ExcelTable(output, [TableColumn("text")], said.append)
    table.write([[text] for text in texts])
    table.close()
    return output, "\n".join(said)


def test_text_stays_text_in_excel(read):
    texts = ["=1+1", "{=1}", "007", "<r>a & b</r>", "https://a.example", "bell\a", "_x000D_ 😡"]
    output, said = excel(texts)
    assert [post.text for post in read(output.getvalue())] == texts
    assert {cell.data_type for (cell,) in openpyxl.load_workbook(output).active} == {"s"}
    assert not said


def test_excels_limits_lose_no_row_and_are_told(monkeypatch):
    monkeypatch.setattr("stream.spreadsheet.EXCEL_ROWS", 3)
    output, said = excel(["a", "b", "😡" * 20_000])
    assert [list(sheet.values) for sheet in openpyxl.load_workbook(output)] == [
        [("text",), ("a",), ("b",)],
        [("text",), ("😡" * 16_383,)],
    ]
    assert "goes on in the sheet 'posts 2'" in said and "1 cell(s) were cut" in said
