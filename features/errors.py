"""The one kind of error that nidsd reports to a user without a traceback."""


class NidsdError(Exception):
    """Its message is one line that names the input and the cause."""

    exit_status = 1


class UsageError(NidsdError):
    """The command line or the configuration is wrong."""

    exit_status = 2


class InputError(NidsdError):
    """A capture cannot be read, or not to its end."""


class InterruptError(NidsdError):
    """A signal ended the work early."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.exit_status = 128 + signal  # as a shell has it
