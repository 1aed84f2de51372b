"""The one kind of error that nidsd reports to a user without a traceback."""


class NidsdError(Exception):
    """Its message is one line that names the input and the cause."""


class UsageError(NidsdError):
    """The command line or the configuration is wrong."""


class InputError(NidsdError):
    """A capture cannot be read, or not to its end."""
