import pytest

from tests.collect import equipment


@pytest.fixture
def node(tmp_path, monkeypatch):
    """A sound node's tree. Only the programs in its `bin` can be found."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return equipment.sound_node(tmp_path)
