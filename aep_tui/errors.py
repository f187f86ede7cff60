"""The errors that a person is meant to read."""

import os


class UserError(Exception):
    """Something the person can put right. Its message is one sentence, shown with no traceback."""

    status = 1
    """The exit status, if it ends the program."""


class UsageError(UserError):
    """What was typed does not make sense."""

    status = 2


def discard_output() -> None:
    """Or else what is still buffered would fail again, as Python exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def give_up_writing(error: OSError) -> UserError:
    discard_output()
    return UserError(f"Cannot write {error.filename or 'the output'}: {error.strerror}.")
