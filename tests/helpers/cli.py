"""Run `earmark` commands in the test's own process, which saves their start-up time."""

import json

from typer.testing import CliRunner

from earmark.cli import app


def invoke_cli(*arguments):
    """Run a command and return Typer's result. An `EarmarkError` propagates to the caller."""
    words = [str(argument) for argument in arguments]
    return CliRunner().invoke(app, words, catch_exceptions=False)


def run_cli(*arguments):
    """Run a command that must succeed, and return its standard output."""
    result = invoke_cli(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def predict_json(reference, *arguments):
    return json.loads(run_cli("predict", "--json", "--model", reference, *arguments))


def read_lineage(reference):
    return json.loads(run_cli("lineage", reference, "--json"))


def read_comparisons(*options):
    return json.loads(run_cli("compare", "--json", *options))


def read_comparison_rows(*options):
    """Return the rows of the first table of `earmark compare`."""
    return read_comparisons(*options)[0]["systems"]
