import os
from pathlib import Path

import pytest

# Commands would otherwise fill the user's cache of compiled programs.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", "")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        pytest.skip("the third-party data sets are not beside this checkout")
    return SHARED / "data"
