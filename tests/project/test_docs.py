"""The manual's examples, links and generated pages."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import pytest
import typer

from docs.reference import PAGES
from stream.cli.main import build_app
from stream.settings import load_settings

ROOT = Path(__file__).parents[2]
MANUAL = [
    ROOT / "README.md",
    *sorted(ROOT.glob("ensemble/starter/*.md")),
    *sorted(ROOT.glob("docs/*.md")),
]


def blocks(*languages):
    pattern = re.compile(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", re.M | re.S)
    return [
        pytest.param(block, id=f"{page.name}-{number}")
        for page in MANUAL
        for number, block in enumerate(pattern.findall(page.read_text()))
    ]


def modules_with_examples():
    files = sorted([*ROOT.glob("ensemble/**/*.py"), *ROOT.glob("stream/**/*.py")])
    shown = (file for file in files if re.search(r"^ *>>> ", file.read_text(), re.MULTILINE))
    paths = (file.relative_to(ROOT).with_suffix("") for file in shown)
    return [".".join(path.parts).removesuffix(".__init__") for path in paths]


def command_lines():
    lines = (
        line
        for block in blocks("sh", "console")
        for line in block.values[0].replace("\\\n", " ").splitlines()
    )
    found = (
        re.search(r"(?:^|[ /])polarity ([a-z][^|<>&]*)", line.split(" #")[0]) for line in lines
    )
    return sorted({match[1].strip() for match in found if match})


@pytest.mark.parametrize("name", PAGES)
def test_generated_pages_are_current(name):
    assert (ROOT / "docs" / name).read_text() == PAGES[name](), "run `make generated`"


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in MANUAL if ">>> " in page.read_text()], ids=lambda page: page.name
)
def test_python_sessions_run_as_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed == 0


@pytest.mark.parametrize("module", modules_with_examples())
def test_docstring_examples_run_as_shown(module):
    failed, tried = doctest.testmod(importlib.import_module(module))
    assert tried > failed == 0


@pytest.mark.parametrize("text", blocks("toml"))
def test_settings_examples_are_valid(text, tmp_path):
    (tmp_path / "polarity.toml").write_text(text)
    assert load_settings(tmp_path / "polarity.toml") != load_settings()


@pytest.mark.parametrize("line", command_lines())
def test_commands_and_flags_exist(line):
    command, words = typer.main.get_command(build_app()), shlex.split(line)
    while hasattr(command, "commands") and words and not words[0].startswith("--"):
        command = command.commands[words.pop(0)]
    known = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    assert {word.split("=")[0] for word in words if word.startswith("--")} <= known | {"--help"}


def test_the_readme_shows_what_score_prints(polarity):
    readme = (ROOT / "README.md").read_text()
    text, shown = re.search(r'\$ echo "(.*)" \| polarity score\n(.*)', readme).groups()
    printed = polarity("score", stdin=text).stdout
    assert all(part in printed for part in shown.split("…"))


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings}
