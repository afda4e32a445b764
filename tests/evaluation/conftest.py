from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from stand_in_runs import BagOfTokens, save, three_splits

from clonegraph import metrics, runs
from clonegraph.config import Config
from clonegraph.data.corpus import load_corpus
from clonegraph.data.leakage import seen_keys
from clonegraph.evaluation import bootstrap


@pytest.fixture
def make_run(tmp_path, monkeypatch):
    """Makes a stand-in for a run on `data`; with no data, for a plain pretrained model."""
    made = {}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runs.Run, "open", lambda name, device: made[Path(name)])
    monkeypatch.setattr(bootstrap, "RESAMPLES", 50)
    monkeypatch.setattr(metrics, "BLOCK_CELLS", 1000)
    monkeypatch.setattr(metrics, "TILE", 16)

    def make(data, name="run", threshold=0.5, parts=None, info=None, **settings):
        (tmp_path / "cache").mkdir(exist_ok=True)
        config = Config(str(data), cache_dir=str(tmp_path / "cache"), preprocessing_num_workers=1, **settings)
        corpus, folder = data and load_corpus(config), tmp_path / name
        folder.mkdir(parents=True)
        own = {"data_fingerprints": [each.get("fingerprint") for each in corpus.source_reports]} if data else {}
        made[folder] = SimpleNamespace(
            folder=folder,
            config=config,
            corpus=corpus,
            is_trained=bool(data),
            info=(own if config.more_datasets else {}) | (info or {}),
            fingerprint=f"weights of {name}",
            data_fingerprint=data and corpus.fingerprint,
            seen_keys=lambda: seen_keys(corpus) if data else {},
            calibration=SimpleNamespace(threshold=threshold, probability=lambda s: np.clip(s, 0, 1).astype(float)),
            log=list,
            parts=parts or {},
            encoded=[],
        )
        made[folder].embedder = BagOfTokens(made[folder])
        return made[folder]

    return make


@pytest.fixture
def run(make_run, tmp_path):
    return make_run(save(tmp_path / "data.jsonl", three_splits()))
