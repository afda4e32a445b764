"""What every command shares: its exit status and its messages."""

import functools
import sys
from collections.abc import Callable, Sequence

from clonegraph.errors import InputError

Arguments = Sequence[str]


def say(message: str) -> None:
    """Progress goes to stderr, so that stdout holds results alone."""
    print(message, file=sys.stderr, flush=True)


def command(main: Callable[[Arguments], int | None]) -> Callable[..., int]:
    """Make `main(argv)` return an exit status, with one message instead of a traceback for bad input."""

    @functools.wraps(main)
    def run(argv: Arguments | None = None) -> int:
        try:
            return main(sys.argv[1:] if argv is None else argv) or 0
        except (InputError, OSError) as error:
            say(f"error: {error}")
            return 2
        except KeyboardInterrupt:
            say("interrupted")
            return 130

    return run
