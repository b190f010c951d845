import pytest

from tests.preinstall.wheelhouse import Wheelhouse


def _checked(house):
    yield house
    assert not house.tripwire.exists()
    assert not list(house.temporary.glob("mkldoctor*"))


@pytest.fixture
def house(shop):
    yield from _checked(Wheelhouse(shop))


@pytest.fixture(params=["pip", "uv"])
def either(shop, request):
    """A wheelhouse for each installer."""
    yield from _checked(Wheelhouse(shop, request.param))
