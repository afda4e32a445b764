import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("CLONEGRAPH_DATA"):
        pytest.skip("set CLONEGRAPH_DATA to the folder of real corpora")
    return Path(os.environ["CLONEGRAPH_DATA"])
