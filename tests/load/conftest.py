import pytest

from tests.load.mini_mkl import MiniMkl


@pytest.fixture
def mkl(sandbox):
    sandbox.venv()
    return MiniMkl(sandbox, sandbox.prefix / "lib", "2024.2.2")
