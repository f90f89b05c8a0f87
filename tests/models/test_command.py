import json
import re

import pytest
from typer.testing import CliRunner

import ensemble
from ensemble.errors import InputError
from stream.cli.main import build_app
from tests.support.kafka import flags


def test_an_operator_publishes_inspects_rolls_back_and_exports(
    kafka_settings, model_store, small_models, tmp_path
):
    def models(*arguments):
        line = ["models", *map(str, arguments), *flags(kafka_settings)]
        return CliRunner().invoke(build_app(["models"]), line, catch_exceptions=False)

    first, second, *_ = small_models
    model_store.publish(first)
    second.save(tmp_path / "second.model")

    assert models("publish", tmp_path / "second.model").stdout.strip() == second.version
    assert models("rollback").stdout.strip() == first.version
    rows = {line.split()[0]: line for line in models("list").stdout.splitlines()}
    assert "serving, held" in rows[first.version]
    assert "current" in rows[second.version]
    assert re.search(r"^nb +1.000", models("show", second.version[:8]).stdout, re.MULTILINE)

    models("export", "--out", tmp_path / "held.model")
    assert ensemble.load(tmp_path / "held.model").version == first.version
    with pytest.raises(InputError, match="polarity models list"):
        models("rollback", "nonesuch")

    assert models("release").stdout.strip() == second.version
    overview = json.loads(models("list", "--json").stdout)
    assert (overview["serving"], overview["held"]) == (second.version, None)
    assert [each["name"] for each in overview["versions"]] == [
        second.version,
        first.version,
        "starter",
    ]
