"""What every command shares: its exit status and its messages."""

import functools
import io
import os
import sys
from collections.abc import Callable, Sequence

from clonegraph.errors import InputError

Arguments = Sequence[str]


def printable(text: object) -> str:
    """Users' text on one line, with the characters that could steer a terminal spelled out, as in `\\x1b`."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in str(text))


def say(message: str) -> None:
    """Progress goes to stderr, so that stdout holds results alone."""
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


def command(main: Callable[[Arguments], int | None]) -> Callable[..., int]:
    """Make `main(argv)` return an exit status, with one message instead of a traceback for bad input."""

    @functools.wraps(main)
    def run(argv: Arguments | None = None) -> int:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # for names that the console cannot show
        try:
            try:
                return main(sys.argv[1:] if argv is None else argv) or 0
            finally:
                sys.stdout.flush()
        except BrokenPipeError:  # `| head` has seen enough
            for stream in (sys.stdout, sys.stderr):  # or the flush at exit would fail too
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            return 141
        except (InputError, OSError) as error:
            say(f"error: {error}")
            return 2
        except KeyboardInterrupt:
            say("interrupted")
            return 130

    return run
