import pytest

from benchmarks.made_up import made_up_life


@pytest.fixture(scope="session")
def make_life():
    return made_up_life
