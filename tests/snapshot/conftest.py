import pytest

from tests.snapshot.scenes import Scene


@pytest.fixture
def scene(sandbox, healthy):
    return Scene(sandbox, healthy)


@pytest.fixture(scope="session")
def healthy(tmp_path_factory):
    """Built once, since compiling is most of what these tests cost."""
    return Scene.build(tmp_path_factory.mktemp("healthy"))
