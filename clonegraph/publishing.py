"""A run as a folder for the Hugging Face Hub: no local paths, and a model card made of its own figures."""

import shutil
from dataclasses import replace
from pathlib import Path

import yaml

from clonegraph import runs, storage
from clonegraph.config import Config
from clonegraph.errors import InputError
from clonegraph.runs import Run

CARD_FIGURES = {"f1": "F1", "precision": "Precision", "recall": "Recall", "roc_auc": "ROC AUC", "map_at_r": "MAP@R"}


def export_run(run: Run, folder: Path) -> None:
    if not run.is_trained:
        raise InputError(f"{run.config.model_name_or_path} is a plain pretrained model, not a run")
    config = replace(
        run.config.with_paths(_public), cache_dir=Config.cache_dir, objective=_public(run.config.objective)
    )
    with storage.new_folder(folder) as partial:
        runs.write_config(partial, config)
        storage.write_text(partial / "README.md", model_card(run, config))
        storage.write_json(partial / "config_sentence_transformers.json", {"similarity_fn_name": "dot"})
        if (run.folder / runs.LOG_FILE).exists():
            shutil.copyfile(run.folder / runs.LOG_FILE, partial / runs.LOG_FILE)
        runs.write_run(partial, *run.read_model(), run.seen_keys(), run.calibration, run.info)


def _public(name: str) -> str:
    return f"./{Path(name).name}" if Path(name).is_absolute() else name


def _code(text: str) -> str:
    """Users' text as Markdown code, which nothing in it can end."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"


def model_card(run: Run, config: Config) -> str:
    header = {"library_name": "clonegraph", "pipeline_tag": "sentence-similarity", "tags": ["code", "clone-detection"]}
    origin = "from random weights" if config.from_scratch else f"from {_code(config.model_name_or_path)}"
    data = ", ".join(_code(source.dataset_name) for source in config.sources)
    return f"""---
{yaml.safe_dump(header, sort_keys=False)}---

# Clone detector

Tells whether two programs do the same thing. clonegraph trained it {origin} on {data}, with the
{_code(config.objective)} objective, for {run.info["steps"]:,} steps
({run.info["minutes"]} minutes on {run.info["device"]}).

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
- `transformers` can open the encoder and the tokenizer. With clonegraph installed,
  `SentenceTransformer(THIS_FOLDER_OR_HUB_ID, trust_remote_code=True)` gives its vectors.
"""


def _results(run: Run) -> str:
    path = run.folder / "metrics.json"
    test = storage.read_json(path).get("test") if path.exists() else None
    if not test or test.get("fingerprint", run.fingerprint) != run.fingerprint:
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
