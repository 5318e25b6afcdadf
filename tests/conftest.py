import os
from pathlib import Path

import pytest

from crossgap.work.cluster import ONE_THREAD

# Commands would otherwise fill the user's cache of compiled programs.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", "")
# The tests already run on every core, so more threads would only wait for each other.
os.environ |= ONE_THREAD

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        pytest.skip("the third-party data sets are not beside this checkout")
    return SHARED / "data"
