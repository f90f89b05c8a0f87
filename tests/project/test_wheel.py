"""The built wheel is whole, and works away from the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def test_the_wheel_has_every_file_and_scores(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    site = tmp_path / "site"
    built = next(tmp_path.glob("*.whl"))
    assert built.stat().st_size < 90_000_000
    with zipfile.ZipFile(built) as wheel:
        wheel.extractall(site)
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    sources = {
        path.relative_to(ROOT).as_posix()
        for package in ("ensemble", "polarity_stream", "stream")
        for path in (ROOT / package).rglob("*")
        if path.is_file()
        and "__pycache__" not in path.parts
        and "data" not in path.parent.relative_to(ROOT).parts
    }
    assert packed == sources

    program = (
        "from importlib.metadata import distribution; import ensemble, sys;"
        f"assert ensemble.__file__.startswith({str(site)!r}); sys.argv = ['polarity', 'score'];"
        "distribution('polarity-stream').entry_points['polarity'].load()()"
    )
    # The checkout's kernels serve. tests/cli/test_first_run.py compiles them afresh.
    compiled = {"NUMBA_CACHE_DIR": str(ROOT / "ensemble/__pycache__")}
    printed = subprocess.check_output(
        [sys.executable, "-c", program],
        input="love it\nОтвратительный сервис, больше никогда\n".encode(),
        cwd=tmp_path,
        env=compiled | os.environ | {"PYTHONPATH": str(site)},
    )
    scored = [(each["lang"], each["label"]) for each in map(json.loads, printed.splitlines())]
    assert scored == [("en", "positive"), ("ru", "negative")]
