import pytest

from surefit.tables import ReadOptions, open_table


@pytest.fixture
def read(tmp_path):
    """Opens a file that holds the given text or bytes."""

    def opened(content, like=None, **options):
        path = tmp_path / "sales.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(path, ReadOptions(**options), like=like)

    return opened


@pytest.fixture
def said():
    return lambda told: "\n".join(note.text for note in told.notes)
