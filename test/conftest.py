import contextlib
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from grasp_planner.errors import InputError

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """A folder of other people's files, which the project does not ship: `urdf/` and `clouds/`."""
    folder = os.environ.get("GRASP_PLANNER_TEST_DATA")
    if not folder:
        pytest.skip("set GRASP_PLANNER_TEST_DATA to a folder of real URDFs and point clouds")
    return Path(folder)


@pytest.fixture
def may_refuse():
    """For fuzz tests. A block may end in our own error, `unless` its input is valid. Some input must pass."""
    accepted = []

    @contextlib.contextmanager
    def block(unless=False, naming="", kind=InputError):
        try:
            yield
            accepted.append(True)
        except kind as error:
            if unless:
                raise
            assert str(error) and naming in str(error)

    yield block
    assert accepted, "every input was refused"
