import pytest

from tests.fixes.conftest import releases  # noqa: F401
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


@pytest.fixture
def project(sandbox, releases):  # noqa: F811
    """A folder whose installers see only the miniature MKL and its users. mkldoctor leaves nothing behind in it."""
    releases.serve(sandbox)
    temporary = sandbox.write(".home/tmp/README", "").parent
    sandbox.variables["TMPDIR"] = str(temporary)
    yield sandbox
    assert not list(temporary.glob("mkldoctor*"))
