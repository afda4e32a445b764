"""Encoded snippets, and the one file that stores them."""

import json
import struct
from collections import defaultdict
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
from xxhash import xxh3_128_digest

from clonegraph import storage
from clonegraph.detection.files import Skipped, Snippet
from clonegraph.detection.overlap import SignatureMatrix
from clonegraph.detection.snippets import Profile, Scope
from clonegraph.errors import InputError

FORMAT = 1  # also covers how signatures, keys and non-results are worked out
MAGIC = b"clonegraph index"
HEADER = struct.Struct("<16sQ16s24x")  # magic, format, checksum of the rest, which is an Arrow stream
SNIPPET_FIELDS = [field.name for field in fields(Snippet)]
NUMBER_FIELDS = ["tokens", "copy_key", "renamed_key"]


class UnreadableIndex(InputError):
    """An index that is damaged or of another format, and so may be built again."""


@dataclass(frozen=True, eq=False)
class Index:
    """Snippets with their vectors, row by row."""

    snippets: list[Snippet]
    profiles: list[Profile]
    vectors: np.ndarray
    scope: Scope
    model: str
    """The fingerprint of the model that made the vectors."""
    skipped: Skipped

    def __len__(self) -> int:
        return len(self.snippets)

    @cached_property
    def signatures(self) -> SignatureMatrix:
        return SignatureMatrix([profile.signature for profile in self.profiles])

    @cached_property
    def families(self) -> dict[tuple[str, int], list[int]]:
        """The rows that are exact or renamed copies of each other, by `family_of`."""
        families = defaultdict(list)
        for row in range(len(self)):
            families[self.family_of(row)].append(row)
        return dict(families)

    def family_of(self, row: int) -> tuple[str, int]:
        return self.snippets[row].language, self.profiles[row].renamed_key

    @cached_property
    def rows_by_name(self) -> dict[tuple[str, str], list[int]]:
        """By file and function name."""
        rows = defaultdict(list)
        for row, snippet in enumerate(self.snippets):
            rows[snippet.origin, snippet.name].append(row)
        return dict(rows)

    def save(self, path: str | Path) -> None:
        signatures = [profile.signature for profile in self.profiles]
        runs = np.concatenate(signatures)
        columns = {
            **{name: pa.array([getattr(each, name) for each in self.snippets]) for name in SNIPPET_FIELDS},
            **{name: pa.array([getattr(each, name) for each in self.profiles], pa.int64()) for name in NUMBER_FIELDS},
            "key": pa.array([profile.key for profile in self.profiles]),
            "signature": pa.LargeListArray.from_arrays(np.cumsum([0, *map(len, signatures)]), runs),
            "vector": pa.FixedSizeListArray.from_arrays(self.vectors.reshape(-1), self.vectors.shape[1]),
        }
        facts = {"model": self.model, "scope": asdict(self.scope), "skipped": self.skipped}
        batch = pa.record_batch(columns, metadata={"facts": json.dumps(facts)})
        with storage.replacing(Path(path)) as partial, partial.open("wb") as file:
            file.write(bytes(HEADER.size))
            with pa.ipc.new_stream(file, batch.schema) as writer:
                writer.write_batch(batch)
            file.flush()
            file.seek(0)
            file.write(HEADER.pack(MAGIC, FORMAT, xxh3_128_digest(_mapped(partial)[HEADER.size :])))

    @classmethod
    def load(cls, path: str | Path) -> "Index":
        """Map a saved index into memory. It holds numbers and text alone, so loading it runs nothing."""
        if not is_index(Path(path)):
            raise InputError(f"{path} is not a clonegraph index")
        data = _mapped(Path(path))
        try:
            _, version, checksum = HEADER.unpack_from(data)
            storage.check_format(Path(path), version, FORMAT)
            if checksum != xxh3_128_digest(data[HEADER.size :]):
                raise InputError(f"{path} is damaged")
            batch = pa.ipc.open_stream(data[HEADER.size :]).read_next_batch()
            batch.validate(full=True)
            return cls._from_batch(batch)
        except (struct.error, pa.ArrowException, ValueError, KeyError, TypeError) as error:
            raise UnreadableIndex(f"cannot read the index: {error}; build it again with --save_index") from error

    @classmethod
    def _from_batch(cls, batch: pa.RecordBatch) -> "Index":
        facts = json.loads(batch.schema.metadata[b"facts"])
        vectors = batch["vector"].values.to_numpy().reshape(len(batch), -1)
        signatures = np.split(batch["signature"].values.to_numpy(), batch["signature"].offsets.to_numpy()[1:-1])
        snippets = list(map(Snippet, *(batch[name].to_pylist() for name in SNIPPET_FIELDS)))
        numbers = (batch[name].to_pylist() for name in ["key", *NUMBER_FIELDS])
        profiles = list(map(Profile, *numbers, signatures))
        scope = Scope(**{**facts["scope"], "starter": tuple(facts["scope"]["starter"])})
        skipped = Skipped()
        skipped.update(facts["skipped"])
        return cls(snippets, profiles, vectors, scope, facts["model"], skipped)


def is_index(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def _mapped(path: Path) -> pa.Buffer:
    return pa.memory_map(str(path)).read_buffer()
