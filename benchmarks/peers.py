"""Other tools, at their defaults. In the current folder, run first:

npm install @dodona/dolos-lib jscpd
pip install copydetect onnxruntime
"""

import io
import json
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from clonegraph.errors import InputError

# Reads the files' paths, and prints each pair that Dolos scores.
DOLOS = """
import {Dolos} from "@dodona/dolos-lib";
import {readFileSync} from "node:fs";
const results = [];
for (const paths of JSON.parse(readFileSync(0, "utf8"))) {
  const report = await new Dolos().analyzePaths(paths), at = new Map(paths.map((path, row) => [path, row]));
  results.push(report.allPairs().map(p => [at.get(p.leftFile.path), at.get(p.rightFile.path), p.similarity]));
}
console.log(JSON.stringify(results));
"""


def require(package: str) -> None:
    if not Path("node_modules", package).is_dir():
        raise InputError(f"{package} is not installed in this folder; run `npm install {package}`")


def run_dolos(collections: Sequence[Sequence[Path]]) -> str:
    require("@dodona/dolos-lib")
    paths = json.dumps([[str(path.resolve()) for path in each] for each in collections])
    words = ["node", "--input-type=module", "--eval", DOLOS]
    return subprocess.run(words, input=paths, stdout=subprocess.PIPE, text=True, check=True).stdout


def dolos(collections: Sequence[Sequence[str]]) -> list[dict[frozenset[int], float]]:
    """The similarities within each collection of Java files."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [[Path(folder, f"{n}_{row}.java") for row in range(len(codes))] for n, codes in enumerate(collections)]
        for files, codes in zip(paths, collections, strict=True):
            for file, code in zip(files, codes, strict=True):
                file.write_text(code, encoding="utf-8")
        return [{frozenset((a, b)): value for a, b, value in pairs} for pairs in json.loads(run_dolos(paths))]


def copydetect(codes: Sequence[str], pairs: Sequence[Sequence[int]]) -> list[float]:
    """The mean of the two shares that copydetect finds."""
    from copydetect import CodeFingerprint, compare_files, defaults

    window = defaults.GUARANTEE_THRESHOLD - defaults.NOISE_THRESHOLD + 1
    prints = [CodeFingerprint("Main.java", defaults.NOISE_THRESHOLD, window, fp=io.StringIO(code)) for code in codes]
    return [sum(compare_files(prints[a], prints[b])[1]) / 2 for a, b in pairs]


def run_jscpd(folder: Path) -> None:
    require("jscpd")
    subprocess.run([Path("node_modules/.bin/jscpd"), "--format", "python", folder], capture_output=True, check=True)


def onnx_encoder(file: Path, model: Any) -> Callable[..., np.ndarray]:
    """What a SentenceTransformer does with its ONNX back end: sort by length, tokenise, run and take the mean."""
    import onnxruntime

    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])

    def encode(texts: Sequence[str], batch_size: int) -> np.ndarray:
        ordered, vectors = sorted(texts, key=len), []
        for start in range(0, len(ordered), batch_size):
            tokens = model.preprocess(ordered[start : start + batch_size])
            inputs = {each.name: tokens[each.name].numpy() for each in session.get_inputs()}
            weights = inputs["attention_mask"][..., None].astype(np.float32)
            vectors.append((session.run(None, inputs)[0] * weights).sum(1) / weights.sum(1))
        return np.concatenate(vectors)

    return encode
