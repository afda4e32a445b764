"""Print the checked, resolved configuration, as YAML that --config reads back.

python config.py --preset cpu --max_minutes 30
"""

import sys

from clonegraph.cli import Arguments, command
from clonegraph.config import Config
from clonegraph.flags import config_parser, parse_config

__all__ = ["Config", "main"]


@command
def main(argv: Arguments) -> None:
    config, _ = parse_config(config_parser(__doc__), argv)
    print(config.to_yaml(), end="")


if __name__ == "__main__":
    sys.exit(main())
