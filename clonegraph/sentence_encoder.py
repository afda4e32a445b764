"""What `SentenceTransformer(RUN, trust_remote_code=True)` loads. Runs name this class, so it stays where it is."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from sentence_transformers.base.modules import InputModule

from clonegraph.errors import InputError
from clonegraph.publishing import export_run
from clonegraph.runs import Run


class SentenceEncoder(InputModule):
    """Gives clonegraph's own vectors. `encode(codes, language="java")` names the language."""

    forward_kwargs = {"language"}  # noqa: RUF012

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run, self.place = run, torch.nn.Parameter(torch.empty(0), requires_grad=False)  # the library moves it

    @classmethod
    def load(cls, model_name_or_path: str, revision: str | None = None, **_: Any) -> "SentenceEncoder":  # type: ignore[override]
        is_pinned = revision and not Path(model_name_or_path).exists()
        run = Run.open(f"{model_name_or_path}@{revision}" if is_pinned else model_name_or_path)
        if run.config.objective == "pair":
            raise InputError("this run scores a pair with its pair head, so its vectors cannot be compared by cosine")
        return cls(run)

    def preprocess(self, inputs: Any, prompt: str | None = None, **_: Any) -> dict[str, Any]:
        return {"codes": list(inputs)}

    def forward(self, features: dict[str, Any], language: str = "python", **_: Any) -> dict[str, Any]:
        if self.run.device != str(self.place.device):
            self.run = replace(self.run, device=str(self.place.device))
        embedder, codes = self.run.embedder, features["codes"]
        vectors = embedder.embed(embedder.parse(codes, [language] * len(codes)))
        return features | {"sentence_embedding": torch.from_numpy(vectors)}

    def get_embedding_dimension(self) -> int:
        return self.run.embedder.size

    def save(self, output_path: str, *_: Any, **__: Any) -> None:
        with TemporaryDirectory() as folder:  # the library has already written into its own
            export_run(self.run, Path(folder))
            shutil.copytree(folder, output_path, dirs_exist_ok=True)
