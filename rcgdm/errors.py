"""The error that blames the input and not the program."""


class InputError(ValueError):
    """Bad input. The message is one sentence that names the cause and, where it can, the fix."""
