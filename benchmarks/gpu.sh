#!/usr/bin/env bash
# Checks and times everything that needs a GPU, with no network.
#   CLONEGRAPH_DATA=FOLDER benchmarks/gpu.sh MODEL_FOLDER
# MODEL_FOLDER needs only a base-size model's config.json and tokenizer files.
set -euo pipefail
cd "$(dirname "$0")/.."
export HF_HUB_OFFLINE=1
python -m pytest -q tests/model/test_cuda.py tests/model/test_backbones.py
python -m benchmarks.speed --model "$1" --stages training encoding scoring
