"""pydantic's errors, for messages of one line."""

from typing import Any, NamedTuple

from pydantic import ValidationError


class Problem(NamedTuple):
    """One reason why validation failed."""

    location: tuple[int | str, ...]  # the keys and list indices that lead to the value
    message: str
    value: Any
    is_unknown_key: bool

    @property
    def cause(self) -> str:
        """The message, without what pydantic puts before the words of our own validators."""
        return self.message.removeprefix("Value error, ")


def first_problem(error: ValidationError) -> Problem:
    first = error.errors()[0]
    return Problem(first["loc"], first["msg"], first["input"], first["type"] == "extra_forbidden")
