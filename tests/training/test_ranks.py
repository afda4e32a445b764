import json
import os
import socket
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import one_step
import pytest
import torch
from safetensors.torch import load_file

from clonegraph.runs import Run


@pytest.fixture(scope="module")
def two_ranks(tiny_config, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    # An odd batch, so that the ranks' shares differ; and several passes for each.
    sizes = {"batch_size": 15, "solutions_per_problem": 3, "max_tokens_per_pass": 640}
    config = tiny_config(precision="fp32", rename_probability=0.0, cache_dir=str(folder / "cache"), **sizes)
    (folder / "settings.json").write_text(json.dumps(asdict(config)))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node", "2", "--master_addr", "127.0.0.1"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "CUDA_VISIBLE_DEVICES": ""}
    arguments = ["--master_port", port, one_step.__file__, folder / "settings.json", folder]
    subprocess.run([*launch, *arguments], env=environment, check=True, timeout=300)
    return config, folder


@pytest.mark.parametrize("kind", ["contrastive", "pair"])
def test_two_ranks_give_the_gradients_of_one_process(two_ranks, kind):
    config, folder = two_ranks
    expected = one_step.gradients(replace(config, objective=kind))
    for rank in (0, 1):
        torch.testing.assert_close(load_file(folder / f"{kind}-{rank}.safetensors"), expected, atol=1e-5, rtol=1e-4)


def test_only_the_main_rank_builds_the_cache_and_writes_the_run(two_ranks):
    _, folder = two_ranks
    main, other = (
        [
            path
            for path in json.loads((folder / f"written-{rank}.json").read_text())
            if str(folder) in path and not path.endswith(".lock")
        ]
        for rank in (0, 1)
    )
    assert any("checksums" in path for path in main) and any("run.json" in path for path in main)
    assert other == []
    assert Run.load(folder / "run").info["ranks"] == 2
