import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.sandbox import Sandbox

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# A background job ignores Ctrl-C, and so would the children whose handling of it is tested.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def sandbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # or the Python API would take this checkout for the user's project
    return Sandbox(tmp_path)
