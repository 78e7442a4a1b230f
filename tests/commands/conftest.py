from pathlib import Path

import pytest
from typer.testing import CliRunner

import ebbnet
from ebbnetd.cli import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in an empty folder, but for the chest clinic as `clinic.net`."""

    def run(line, status=0):
        result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    monkeypatch.chdir(tmp_path)
    ebbnet.save(ebbnet.examples.chest_clinic(), Path("clinic.net"))
    return run
