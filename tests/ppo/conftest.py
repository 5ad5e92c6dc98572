import pytest
from support.training import NORMALIZED, TINY, run


@pytest.fixture(autouse=True)
def work_in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """Two iterations of Smooth with normalisers. Tests leave it as it is."""
    folder = tmp_path_factory.mktemp("runs") / "tiny"
    run(*TINY, *NORMALIZED, "--log_dir", folder)
    return folder


@pytest.fixture
def refusal(capsys):
    """Calls a command that must refuse its input, and returns the one line that says why."""

    def refuse(command, *words):
        with pytest.raises(SystemExit) as stop:
            command(*words)
        assert stop.value.code == 2
        (line,) = (line for line in capsys.readouterr().err.splitlines() if not line.startswith("note:"))
        return line

    return refuse
