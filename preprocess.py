"""Read the data, split it, check it for leaks and build its features. All of it is cached for train.py.

python preprocess.py --preset cpu --dataset_name snippets.parquet [--export FOLDER]
"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from clonegraph.cli import Arguments, command, say
from clonegraph.config import Config
from clonegraph.errors import InputError
from clonegraph.flags import config_parser, parse_config

if TYPE_CHECKING:
    from clonegraph.features.prepared import PreparedData


def prepare_data(config: Config) -> "PreparedData":
    """The corpus with its splits, the tokenizer, the features, and the report on them."""
    from clonegraph.features import prepared
    from clonegraph.runs import inherited_keys

    return prepared.prepare_data(config, inherited_keys(config))


@command
def main(argv: Arguments) -> None:
    parser = config_parser(__doc__)
    parser.add_argument("--export", help="Write packed rows to this new folder; train.py can start from it alone.")
    parser.add_argument("--export_structure", action="store_true", help="Fill the syntax, meaning and chunk columns.")
    config, flags = parse_config(parser, argv)
    export = flags.get("export") and Path(flags["export"])
    if flags.get("export_structure") and not export:
        raise InputError("--export_structure needs --export")

    from clonegraph import storage
    from clonegraph.features.export_folder import write_export

    if export:
        storage.require_new_folder(export)
    prepared = prepare_data(config)
    report = prepared.report
    if export:
        structure = bool(flags.get("export_structure"))
        with storage.new_folder(export) as partial:
            packing = write_export(partial, prepared.corpus, prepared.tokenizer, prepared.config, structure)
        report = report | {"packing": packing}
        say(f"Packed rows are in {export}")

    path = Path(config.cache_dir).expanduser() / "reports" / f"{storage.digest(report)}.json"
    storage.write_json(path, report)
    print(json.dumps(report, indent=2))
    say(f"This report is saved as {path}")


if __name__ == "__main__":
    sys.exit(main())
