import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("CLONEGRAPH_DATA"):
        pytest.skip("set CLONEGRAPH_DATA to the folder of real corpora")
    return Path(os.environ["CLONEGRAPH_DATA"])


TINY = {"hidden_size": 64, "num_layers": 1, "max_steps": 12, "num_validations": 2, "lexical_size": 32}


@pytest.fixture(scope="session")
def tiny_config(tmp_path_factory):
    """Makes the settings of a run that takes about a second, on the demo data."""
    from clonegraph.config import Config
    from clonegraph.presets import PRESETS

    cache_dir = str(tmp_path_factory.mktemp("cache"))
    return lambda **changes: Config(**{**PRESETS["demo"], **TINY, "cache_dir": cache_dir, **changes})


@pytest.fixture(scope="session")
def tiny_run(tiny_config, tmp_path_factory):
    from train import train

    return train(tiny_config(output_dir=str(tmp_path_factory.mktemp("run"))))


@pytest.fixture(scope="session")
def tiny_pair_run(tiny_config, tmp_path_factory):
    from train import train

    return train(tiny_config(objective="pair", output_dir=str(tmp_path_factory.mktemp("pair_run"))))
