"""Flags, a YAML file and a preset, resolved into one Config."""

import argparse
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NoReturn

import yaml
from jsonargparse import ArgumentError, ArgumentParser, set_parsing_settings

from clonegraph.config import Config
from clonegraph.errors import InputError
from clonegraph.presets import PRESETS

_BUDGETS = ("num_epochs", "max_steps", "max_minutes")
_ON_OR_OFF = ("class_weighting", "compile")
_FIRST_FLAGS = {"preset", "dataset_name", "model_name_or_path", "max_minutes", "output_dir"}
_TOPICS = {  # by the first setting of each, in Config's order
    "more_datasets": "Reading data",
    "train_split": "Splits, samples and the cache",
    "pooling": "The model",
    "code_length": "The model's input",
    "seed": "The objective",
    "learning_rate": "The optimizer and the budget",
    "num_validations": "Validation",
    "device": "Hardware and resuming",
}
_SWITCHES = {f"--{field.name}" for field in fields(Config) if field.type is bool}


def config_parser(description: str | None) -> ArgumentParser:
    set_parsing_settings(docstring_parse_attribute_docstrings=True)  # Config's sentences are the help
    parser = ArgumentParser(description=description, usage="%(prog)s [flags]", exit_on_error=False, allow_abbrev=False)
    parser.add_argument("--preset", choices=list(PRESETS), help="A named recipe.")
    parser.add_argument("--config", help="A YAML file of these settings.")
    parser.add_class_arguments(Config, as_group=False)
    _group_help(parser)
    return parser


def _group_help(parser: ArgumentParser) -> None:
    """jsonargparse makes one group of a class, and has no way to move an argument but through argparse's own lists."""
    ungrouped, settings = parser._optionals._group_actions, {field.name for field in fields(Config)}
    first = topic = parser.add_argument_group("Start here (most runs need no others)")
    for action in list(ungrouped):
        if action.dest in _TOPICS:
            topic = parser.add_argument_group(_TOPICS[action.dest])
        if action.dest in settings | _FIRST_FLAGS:
            ungrouped.remove(action)
            (first if action.dest in _FIRST_FLAGS else topic)._group_actions.append(action)


def parse_config(
    parser: ArgumentParser, argv: Sequence[str], base: Config | None = None
) -> tuple[Config, dict[str, Any]]:
    """The configuration, and the values of any flags that the command added. `base` lies below the preset."""
    sources = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    sources.add_argument("--dataset_name", action="append", nargs="?")  # `parser` refuses one with no value
    flags = _with_sources(_parse(parser, "", _with_values(argv)), sources.parse_known_args(argv)[0].dataset_name)
    path = flags.pop("config", None)
    file = _parse(parser, f"{path}: ", _read_yaml(Path(path))) if path else {}
    given = file | flags
    preset = given.pop("preset", None)
    settings = (asdict(base) if base else {}) | PRESETS[preset or "default"]
    for layer in (file, flags):
        if any(layer.get(name) for name in _BUDGETS):  # a budget replaces the one below it, whatever its unit
            settings = {name: value for name, value in settings.items() if name not in _BUDGETS}
        if layer.get("learning_rate"):  # Muon updates most of the weights, so its rate keeps its proportion
            below = asdict(Config()) | settings
            followed = below["matrix_learning_rate"] * layer["learning_rate"] / below["learning_rate"]
            settings["matrix_learning_rate"] = float(f"{followed:.6g}")
        settings |= layer
    known = {field.name for field in fields(Config)}
    config = Config(**{name: value for name, value in settings.items() if name in known})
    return config, {name: value for name, value in given.items() if name not in known}


def _with_sources(values: dict[str, Any], names: Any) -> dict[str, Any]:
    """Several data sets are the first and `more_datasets`. Naming any replaces all that a lower layer named."""
    if not names:
        return values
    first, *others = names if isinstance(names, list) else [names]
    return values | {"dataset_name": first, "more_datasets": [*others, *values.get("more_datasets", [])]}


def _with_values(argv: Sequence[str]) -> list[str]:
    """Let a bare `--resume` mean `--resume true`."""
    following = [*argv[1:], "--"]
    return [
        f"{word}=true" if word in _SWITCHES and after.startswith("--") else word
        for word, after in zip(argv, following, strict=False)
    ]


def _parse(parser: ArgumentParser, where: str, values: list[str] | dict[str, Any]) -> dict[str, Any]:
    try:
        if isinstance(values, list):
            return parser.parse_args(values, defaults=False).as_dict()
        return parser.parse_object(values, defaults=False).as_dict()
    except ArgumentError as error:
        _refuse(where, error)


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        _refuse(f"{path}: ", error)
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected lines of the form `name: value`")
    if "config" in values:
        raise InputError(f"{path}: one file cannot name another as config")
    values = _with_sources(values, values.get("dataset_name"))
    words = {True: "on", False: "off"}  # YAML reads a bare on or off as a boolean
    return {
        name: words[value] if name in _ON_OR_OFF and isinstance(value, bool) else value
        for name, value in values.items()
    }


def _refuse(where: str, error: Exception) -> NoReturn:
    raise InputError(where + " ".join(str(error).split())) from error
