"""The errors that a person is meant to read."""


class UserError(Exception):
    """Something the person can put right. Its message is one sentence, shown with no traceback."""

    status = 1
    """The exit status, if it ends the program."""


class UsageError(UserError):
    """What was typed does not make sense."""

    status = 2
