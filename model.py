"""Describe a trained run or the default model, or export a run for the Hugging Face Hub.

python model.py [--run RUN] [--export FOLDER]
"""

import argparse
import sys
from pathlib import Path
from typing import Any

from clonegraph.cli import Arguments, command, say
from clonegraph.config import Config


def __getattr__(name: str) -> Any:
    """`from model import GraphCodeBERTForCloneDetection` works, without --help having to wait for torch."""
    if name != "GraphCodeBERTForCloneDetection":
        raise AttributeError(name)
    from clonegraph.model.network import GraphCodeBERTForCloneDetection

    return GraphCodeBERTForCloneDetection


def describe(config: Config, folder: Path) -> str:
    import torch
    from transformers import AutoConfig, AutoModel

    settings = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    with torch.device("meta"):
        encoder = AutoModel.from_config(settings, trust_remote_code=False)
    size = sum(each.numel() for name, each in encoder.named_parameters() if not name.startswith("pooler."))
    cosine = f"cosine, with {config.lexical_size} lexical and {config.word_size} word dimensions"
    facts = {
        "Started from": config.model_name_or_path,
        "Encoder": f"{settings.model_type}, {settings.num_hidden_layers} layers of width {settings.hidden_size}",
        "Vocabulary": f"{settings.vocab_size:,} tokens",
        "Parameters": f"{size:,} in the encoder",
        "Input": f"{config.code_length} code and {config.data_flow_length} data-flow slots",
        "Compared by": "the pair head" if config.objective == "pair" else cosine,
    }
    return "\n".join(f"{name:<14}{value}" for name, value in facts.items())


@command
def main(argv: Arguments) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--run", help="a run's folder, an export or a Hub id (default: the newest finished run)")
    parser.add_argument("--export", type=Path, metavar="FOLDER", help="write the run there, with a model card")
    flags = parser.parse_args(argv)

    from clonegraph import hub
    from clonegraph.publishing import export_run
    from clonegraph.runs import Run, finished_runs

    if not (flags.run or flags.export or finished_runs()):
        say("There is no finished run, so this is the model that train.py starts from")
        print(describe(Config(), hub.model_folder(Config.model_name_or_path)))
        return
    run = Run.open(flags.run)
    if flags.export:
        export_run(run, flags.export)
        say(f"Exported to {flags.export}. Publish it with: hf upload USER/NAME {flags.export}")
        return
    print(describe(run.config, run.folder))
    if not run.is_trained:
        return
    data = ", ".join(source.dataset_name for source in run.config.sources)
    print(f"{'Trained on':<14}{data}, {run.info['steps']:,} steps on {run.info['device']}")
    print(f"{'Validation F1':<14}{run.info['validation']['validation_f1']:.4f} at {run.calibration.threshold:.3f}")


if __name__ == "__main__":
    sys.exit(main())
