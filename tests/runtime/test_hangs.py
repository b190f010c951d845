import pytest

from tests.runtime.c_programs import build, only_x86_64
from tests.sandbox import text_of

pytestmark = only_x86_64


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build("hangs", tmp_path_factory.mktemp("hangs"), "-fopenmp")


def test_a_timeout_names_the_hang_and_nothing_else(sandbox, app):
    sandbox.finding("fork-after-openmp", "run", "--timeout", "1", "--", app, "fork_after_openmp")
    sandbox.finding("deadlock", "run", "--timeout", "1", "--", app, "lock_order")


def test_a_pool_that_spins(sandbox, app):
    sandbox.variables["OMP_WAIT_POLICY"] = "active"
    assert "spinning-pool" in text_of(sandbox.problems("run", "--timeout", "1", "--", app, "idle"))
