import pytest

from tests.install.wheelhouse import Wheelhouse


def _checked(wheelhouse):
    yield wheelhouse
    assert not wheelhouse.tripwire.exists()
    assert not list(wheelhouse.temporary.glob("mkldoctor*"))


@pytest.fixture
def wheelhouse(sandbox):
    yield from _checked(Wheelhouse(sandbox))


@pytest.fixture(params=["pip", "uv"])
def pip_or_uv(sandbox, request):
    """A wheelhouse for each installer."""
    yield from _checked(Wheelhouse(sandbox, request.param))
