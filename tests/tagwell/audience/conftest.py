import pytest

from tests.audiences import Filled


@pytest.fixture
def filled(home):
    filled = Filled(home)
    yield filled
    filled.store.close()
