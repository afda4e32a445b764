"""Data sets on the Hugging Face Hub. Only tables are fetched; a data set's own script is never run."""

from pathlib import Path

from clonegraph.cli import say
from clonegraph.data.tables import SUFFIXES
from clonegraph.errors import InputError

CONVERTED = "refs/convert/parquet"  # where the Hub keeps its Parquet copy of data in any other form


def download(dataset_name: str) -> Path:
    """The local folder of `owner/name`, or of `owner/name/subset`. What is in the Hub's cache works offline."""
    from huggingface_hub import errors, snapshot_download

    owner, name, *subset = dataset_name.split("/")
    patterns = ["/".join([*subset, f"*{suffix}{packed}"]) for suffix in SUFFIXES for packed in ("", ".gz")]
    say(f"Looking up {dataset_name} on the Hub")
    for revision in (None, CONVERTED):
        try:
            snapshot = snapshot_download(
                f"{owner}/{name}", repo_type="dataset", revision=revision, allow_patterns=patterns
            )
        except errors.RevisionNotFoundError:
            break
        except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
            raise InputError(
                f"{dataset_name} is neither a file or folder here nor a Hub data set that you can read; "
                "for a private or gated one, run `hf auth login`"
            ) from error
        except Exception as error:  # each of the Hub client's transports has errors of its own
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f"{dataset_name} is no file or folder here, and it could not be fetched from the Hub ({cause}); "
                "check the connection, or give a local copy as --dataset_name"
            ) from error
        folder = Path(snapshot, *subset)
        metadata = ("dataset_info.json", "dataset_infos.json", "requirements.txt")
        if any(path.is_file() and path.name not in metadata for path in folder.rglob("*")):
            return folder
    raise InputError(f"the Hub data set {dataset_name} holds no Parquet, CSV, TSV or JSON Lines table")
