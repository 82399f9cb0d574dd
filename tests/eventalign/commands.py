"""Running a command in this process, which saves the seconds that its imports take."""

from click.testing import CliRunner

from eventalign.cli import cli


def invoke(*arguments, expect=0):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return result
