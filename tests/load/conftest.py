import pytest

from tests.load.little_mkl import LittleMkl


@pytest.fixture
def mkl(shop):
    shop.venv()
    return LittleMkl(shop, shop.prefix / "lib", "2024.2.2")
