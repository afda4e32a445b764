"""A run as a folder for the Hugging Face Hub: no local paths, and a model card made of its own figures."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from clonegraph import runs, storage
from clonegraph.config import Config
from clonegraph.features.shape import SHAPE_FILE
from clonegraph.features.subtokens import LAYOUT_FILE, TOKENIZER_FILE
from clonegraph.flags import to_yaml
from clonegraph.model.embedding_head import SPACE_FILE
from clonegraph.model.weights import WEIGHTS_FILE
from clonegraph.runs import Run

COPIED = (SHAPE_FILE, WEIGHTS_FILE, SPACE_FILE, TOKENIZER_FILE, LAYOUT_FILE, runs.SEEN_FILE, runs.LOG_FILE)
CARD_FIGURES = {"f1": "F1", "precision": "Precision", "recall": "Recall", "roc_auc": "ROC AUC", "map_at_r": "MAP@R"}


def export_run(run: Run, folder: Path) -> None:
    storage.require_new_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name in COPIED:
        if (run.folder / name).exists():
            shutil.copyfile(run.folder / name, folder / name)
    config = _public(run.config)
    storage.write_text(folder / runs.CONFIG_FILE, to_yaml(config))
    storage.write_text(folder / "README.md", model_card(run, config))
    storage.write_json(folder / runs.RUN_FILE, run.info)


def _public(config: Config) -> Config:
    paths = {name: Path(getattr(config, name) or "") for name in ("dataset_name", "model_name_or_path", "glove_path")}
    names: dict[str, Any] = {name: f"./{path.name}" for name, path in paths.items() if path.is_absolute()}
    return replace(config, cache_dir=Config.cache_dir, **names)


def model_card(run: Run, config: Config) -> str:
    header = {"library_name": "clonegraph", "pipeline_tag": "sentence-similarity", "tags": ["code", "clone-detection"]}
    origin = "from random weights" if config.from_scratch else f"from `{config.model_name_or_path}`"
    return f"""---
{yaml.safe_dump(header, sort_keys=False)}---

# Clone detector

Tells whether two programs do the same thing. clonegraph trained it {origin} on `{config.dataset_name}`, with the
{config.objective} objective, for {run.info["steps"]:,} steps ({run.info["minutes"]} minutes on {run.info["device"]}).

```
clonegraph-detect --run THIS_FOLDER_OR_HUB_ID a.py b.py
```

## Results

{_results(run)}

## Limits

- A score of {run.calibration.threshold:.3f} or more is a clone. That suits pairs that are clones as often as the
  validation pairs were; search uses {run.calibration.search_threshold:.3f}.
- It has been measured only on the data above. Expect less on other kinds of code.
- Two programs that do the same thing need not be copies: a high score is no evidence of plagiarism.
- `transformers` can open the encoder, but the data-flow input and the scores need clonegraph.
"""


def _results(run: Run) -> str:
    path = run.folder / "metrics.json"
    if not (test := storage.read_json(path).get("test") if path.exists() else None):
        f1 = run.info["validation"]["validation_f1"]
        return f"Not evaluated on a test split. F1 is {f1:.4f} on validation, where the threshold was chosen."
    lines = [
        f"On {test['pairs']:,} test pairs.",
        "",
        "| Measure | Value | 95% interval | TF-IDF |",
        "| --- | --- | --- | --- |",
    ]
    for key, label in CARD_FIGURES.items():
        if test[key] is not None:
            interval = " to ".join(f"{end:.3f}" for end in test["intervals"].get(key) or [])
            lines.append(f"| {label} | {test[key]:.4f} | {interval} | {test['baseline'][key]:.4f} |")
    return "\n".join(lines)
