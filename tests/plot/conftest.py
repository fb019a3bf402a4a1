import pytest

from surefit.plot.look import Sheet


@pytest.fixture
def ax():
    return Sheet(layout="constrained").add_subplot()
