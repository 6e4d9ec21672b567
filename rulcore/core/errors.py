"""The errors that a user can put right."""


class RulcoreError(ValueError):
    """Bad input. The message names the cause and the remedy, and the command line prints it without a traceback."""


class UnavailableError(RulcoreError):
    """The system would not hand over a file. That says nothing of its content, so it is never stored as a bad one."""
