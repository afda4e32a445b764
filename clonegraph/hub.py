"""A model's files, from a folder or the Hugging Face Hub."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cache
from pathlib import Path

from clonegraph.errors import InputError

SMALL_FILES = ("*.json", "*.yaml", "vocab.txt", "merges.txt", "*.model")  # configuration and tokenizer
OTHER_FRAMEWORKS = ("onnx/*", "openvino/*", "coreml/*")


def model_folder(name: str, patterns: Sequence[str] = SMALL_FILES) -> Path:
    """The folder `name`, or else a local copy of the matching files of that Hub repository, `ID` or `ID@REVISION`."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    repository, _, revision = name.partition("@")
    if repository.count("/") > 1 or name.startswith((".", "/", "~")) or folder.exists():
        raise InputError(f"{name} is not a folder")
    try:
        return _download(repository, revision or None, tuple(patterns))
    except Exception as error:  # the Hub client's errors share no narrower base
        cause = " ".join(str(error).split())
        raise InputError(f"{name} is not a folder, and cannot be fetched from the Hugging Face Hub: {cause}") from error


@cache
def _download(repository: str, revision: str | None, patterns: tuple[str, ...]) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    with disable_progress_bars() if patterns == SMALL_FILES else nullcontext():
        wanted, unwanted = list(patterns), list(OTHER_FRAMEWORKS)
        return Path(snapshot_download(repository, revision=revision, allow_patterns=wanted, ignore_patterns=unwanted))


def weights_folder(name: str) -> Path:
    """With the weights too, in one form only: many repositories hold several."""
    folder = model_folder(name, [*SMALL_FILES, "model*.safetensors"])
    return folder if any(folder.glob("model*.safetensors")) else model_folder(name, ["pytorch_model*.bin"])


def revision(name: str) -> str | None:
    """The commit that a Hub id stands for. The Hub client names its folder after it."""
    return None if Path(name).expanduser().is_dir() else model_folder(name).name
