"""Small made-up data sets in each layout. Every solution differs from every other, also after renaming."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clonegraph.config import Config
from clonegraph.data.corpus import load_corpus


class Samples:
    @staticmethod
    def code(problem, solution):
        return f'count = int(input())\ntotal = count * {problem}\n\nprint(total + {solution}, "é; a,b")\n'

    def snippets(self, problems=range(12), solutions=4, **extra):
        return [
            {"id": f"{p}_{s}", "code": self.code(p, s), "group": f"p{p}", **extra}
            for p in problems
            for s in range(solutions)
        ]

    def split_snippets(self):
        splits = {"train": range(6), "validation": range(6, 9), "test": range(9, 12)}
        return [row for name, problems in splits.items() for row in self.snippets(problems, split=name)]

    def pairs(self, problems=range(12), rows=600, seed=0):
        """Rows with PoolC's columns, half of them clones."""
        rng, result = np.random.default_rng(seed), []
        for row in range(rows):
            first, second = rng.choice(list(problems), 2, replace=False).tolist()
            second = first if row % 2 else second
            left, right = rng.choice(6, 2, replace=False).tolist()
            result.append(
                {
                    "code1": self.code(first, left),
                    "code2": self.code(second, right),
                    "similar": row % 2,
                    "pair_id": row if row % 2 else None,
                    "question_pair_id": None if row % 2 else float(row),
                    "code1_group": first,
                    "code2_group": second,
                }
            )
        return result

    def poolc(self, folder, train=None, val=None):
        train, val = train or self.pairs(range(8)), val or self.pairs(range(8, 14))
        for name, rows in (("train-00000-of-00002", train[:300]), ("train-00001-of-00002", train[300:])):
            self.write(folder / "data" / f"{name}.parquet", rows)
        self.write(folder / "data" / "val-00000-of-00001.parquet", val)
        return folder

    @staticmethod
    def write(path, rows):
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=70)
        return path


@pytest.fixture
def samples():
    return Samples()


@pytest.fixture
def load(tmp_path, samples):
    """`load_corpus` of a path, a name, a list of rows, or a tuple of such lists, one for each source."""

    def run(data, for_training=True, inherited=None, **settings):
        if isinstance(data, tuple):
            data, *more = (str(samples.write(tmp_path / f"source{n}.parquet", rows)) for n, rows in enumerate(data))
            settings["more_datasets"] = more
        if isinstance(data, list):
            data = samples.write(tmp_path / "rows.parquet", data)
        settings = {"cache_dir": str(tmp_path / ".cache"), "preprocessing_num_workers": 1, **settings}
        return load_corpus(Config(dataset_name=str(data), **settings), for_training=for_training, inherited=inherited)

    return run
