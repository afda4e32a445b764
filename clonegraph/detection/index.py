"""Snippets with their profiles and vectors, and the one file that stores them."""

import json
import struct
from collections import defaultdict
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
from xxhash import xxh3_128_digest

from clonegraph import storage
from clonegraph.detection.files import Skipped, Snippet
from clonegraph.detection.snippets import Profile, Scope, Text
from clonegraph.errors import InputError

FORMAT = 2  # also covers how words, keys and non-results are worked out
MAGIC = b"clonegraph index"
HEADER = struct.Struct("<16sQ16s24x")  # magic, format, checksum of the rest, which is an Arrow stream
SNIPPET_FIELDS = [field.name for field in fields(Snippet)]
NUMBER_FIELDS = ["tokens", "copy_key", "renamed_key"]
NOTE_FIELDS = ["guessed", "unread", "partly_read"]


class DamagedIndex(InputError):
    """An index that may be built again, since nothing in it can be trusted."""


@dataclass(frozen=True, eq=False)
class Index:
    """Snippets with their vectors, row by row."""

    snippets: list[Snippet]
    profiles: list[Profile]
    vectors: np.ndarray
    """[snippets, 0] if no model has seen them: a search for copies needs none."""
    scope: Scope
    model: str
    """The fingerprint of the model that made the vectors."""
    skipped: Skipped
    guessed: list[str] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)
    partly_read: dict[str, str] = field(default_factory=dict)
    """These three are as in `files.Sources`."""

    def __len__(self) -> int:
        return len(self.snippets)

    def text(self, row: int) -> Text:
        return Text(self.snippets[row], self.profiles[row])

    @cached_property
    def keys(self) -> np.ndarray:
        """Equal for rows that are exact or renamed copies of each other, which make a family."""
        return np.array([profile.renamed_key for profile in self.profiles], np.int64)

    @cached_property
    def firsts(self) -> np.ndarray:
        """The first row of each family."""
        return np.sort(np.unique(self.keys, return_index=True)[1])

    @cached_property
    def families(self) -> dict[int, list[int]]:
        families = defaultdict(list)
        for row, key in enumerate(self.keys.tolist()):
            families[key].append(row)
        return dict(families)

    @cached_property
    def namesakes(self) -> dict[tuple[str, str], list[int]]:
        """The rows by their function's name and their file's origin, and also by that name and the file's path."""
        rows = defaultdict(list)
        for row, snippet in enumerate(self.snippets):
            rows[snippet.name, snippet.origin].append(row)
            rows[snippet.name, snippet.path].append(row)
        return dict(rows)

    def save(self, path: str | Path) -> None:
        columns = {
            **{name: pa.array([getattr(each, name) for each in self.snippets]) for name in SNIPPET_FIELDS},
            **{name: pa.array([getattr(each, name) for each in self.profiles], pa.int64()) for name in NUMBER_FIELDS},
            "words": _lists([profile.words for profile in self.profiles]),
            "spans": _lists([profile.spans.ravel() for profile in self.profiles]),
        }
        if self.model:
            columns["vector"] = pa.FixedSizeListArray.from_arrays(self.vectors.reshape(-1), self.vectors.shape[1])
        facts = {name: getattr(self, name) for name in ("model", "skipped", *NOTE_FIELDS)}
        batch = pa.record_batch(columns, metadata={"facts": json.dumps(facts | {"scope": asdict(self.scope)})})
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
        version = int.from_bytes(data[len(MAGIC) : len(MAGIC) + 8], "little") if data.size > HEADER.size else FORMAT
        if version != 1:
            storage.check_format(Path(path), version, FORMAT)
        try:
            if HEADER.unpack_from(data)[2] != xxh3_128_digest(data[HEADER.size :]):
                raise ValueError("its checksum is wrong")
            batch = pa.ipc.open_stream(data[HEADER.size :]).read_next_batch()
            batch.validate(full=True)
            return cls._from_batch(batch, version)
        except (struct.error, pa.ArrowException, ValueError, KeyError, TypeError) as error:
            raise DamagedIndex(f"{path} is damaged ({error}); build it again with --save_index") from error

    @classmethod
    def _from_batch(cls, batch: pa.RecordBatch, version: int) -> "Index":
        facts, names = json.loads(batch.schema.metadata[b"facts"]), batch.schema.names
        snippets = list(map(Snippet, *(batch[name].to_pylist() for name in SNIPPET_FIELDS if name in names)))
        vectors = np.from_dlpack(batch["vector"].values) if facts["model"] else np.empty(0, np.float32)
        scope = Scope(**{**facts["scope"], "starter": tuple(facts["scope"]["starter"])})
        if version == 1:
            from clonegraph.detection.migration import from_version_1

            scope, profiles = from_version_1(snippets, batch["tokens"].to_pylist(), scope)
        else:
            numbers = (batch[name].to_pylist() for name in NUMBER_FIELDS)
            spans = (each.reshape(-1, 2) for each in _arrays(batch["spans"]))
            profiles = list(map(Profile, *numbers, _arrays(batch["words"]), spans))
        skipped = Skipped()
        skipped.update(facts["skipped"])
        notes = {name: facts[name] for name in NOTE_FIELDS if name in facts}
        vectors = vectors.reshape(len(batch), len(vectors) // len(batch))
        return cls(snippets, profiles, vectors, scope, facts["model"], skipped, **notes)


def is_index(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def _lists(arrays: list[np.ndarray]) -> pa.Array:
    return pa.LargeListArray.from_arrays(np.cumsum([0, *map(len, arrays)]), np.concatenate(arrays))


def _arrays(column: pa.LargeListArray) -> list[np.ndarray]:
    values = np.from_dlpack(column.values)
    return [values[start:end] for start, end in pairwise(column.offsets.to_pylist())]


def _mapped(path: Path) -> pa.Buffer:
    return pa.memory_map(str(path)).read_buffer()
