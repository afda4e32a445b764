"""Named recipes. Each lists only what differs from the default, which is the recipe for a GPU."""

from typing import Any

from clonegraph.config import SCRATCH

_ON_A_CPU = {"dropout": 0.0, "batch_size": 64, "max_minutes": 10.0, "num_validations": 2, "validation_snippets": 900}
_SMALL_BACKBONE = {
    **_ON_A_CPU,
    "model_name_or_path": "sentence-transformers/all-MiniLM-L6-v2",
    "compact_input": True,
    "data_flow_length": 0,
    "lexical_size": 512,
    "freeze_word_embeddings": True,
    "int8_scoring": True,
}

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "objective": "pair",
        "windows": False,
        "max_train_samples": 50_000,
        "num_epochs": 3.0,
        "batch_size": 16,
        "learning_rate": 2e-5,
        "matrix_learning_rate": 0.0,
        "rename_probability": 0.0,
    },
    "cpu": {
        **_SMALL_BACKBONE,
        "learning_rate": 2e-4,
        "matrix_learning_rate": 8e-4,
        "rename_probability": 0.25,
    },
    "cpu_hour": {
        **_SMALL_BACKBONE,
        "model_name_or_path": "sentence-transformers/all-MiniLM-L12-v2",
        "max_minutes": 60.0,
        "num_validations": 3,
        "batch_size": 128,
        "learning_rate": 2e-4,
        "matrix_learning_rate": 5e-4,
    },
    "general": {
        **_SMALL_BACKBONE,
        "model_name_or_path": "ibm-granite/granite-embedding-small-english-r2",
        "max_minutes": 60.0,
        "num_validations": 1,
        "calibration_snippets": 600,
        "code_length": 192,
        "solutions_per_problem": 3,
        "class_proxies": False,
        "word_size": 1024,
        "learning_rate": 2e-4,
        "matrix_learning_rate": 3e-4,
        "rename_probability": 0.1,
    },
    "scratch": {
        **_ON_A_CPU,
        "model_name_or_path": SCRATCH,
        "split_probability": 0.5,
        "structure_embeddings": True,
        "pretrain_fraction": 0.3,
        "learning_rate": 1e-3,
        "matrix_learning_rate": 1e-3,
    },
    "demo": {
        "dataset_name": "demo",
        "model_name_or_path": SCRATCH,
        "hidden_size": 128,
        "num_layers": 2,
        "vocab_size": 600,
        "batch_size": 32,
        "learning_rate": 1e-3,
        "matrix_learning_rate": 1e-3,
        "dropout": 0.0,
        "max_steps": 100,
    },
}
