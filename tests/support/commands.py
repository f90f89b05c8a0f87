"""Running a command in the test's own process, which spares it the start-up of scikit-learn."""

from typer.testing import CliRunner

from stream.cli.main import build_app
from tests.support.stores import with_store


def run(command, *arguments):
    words = with_store([command, *map(str, arguments)])
    result = CliRunner().invoke(build_app([command]), words, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result
