"""A model's files, from a folder or the Hugging Face Hub."""

from collections.abc import Sequence
from pathlib import Path

from clonegraph.errors import InputError


def model_folder(name: str, patterns: Sequence[str]) -> Path:
    """The folder `name`, or else a local copy of the matching files of that Hub repository."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    if name.count("/") > 1 or name.startswith((".", "/", "~")) or folder.exists():
        raise InputError(f"{name} is not a folder")
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=list(patterns), ignore_patterns="*/*"))
    except Exception as error:  # the Hub client's errors share no narrower base
        cause = " ".join(str(error).split())
        raise InputError(f"{name} is not a folder, and cannot be fetched from the Hugging Face Hub: {cause}") from error
