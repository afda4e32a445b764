"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input or flags. The message names the cause; commands print it and exit with status 2."""
