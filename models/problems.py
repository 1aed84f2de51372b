"""pydantic's errors, for messages of one line."""

from pydantic import ValidationError
from pydantic_core import ErrorDetails


def first_problem(error: ValidationError) -> ErrorDetails:
    """Its message lacks the prefix that pydantic gives to the words of our own validators."""
    problem = error.errors()[0]
    problem["msg"] = problem["msg"].removeprefix("Value error, ")
    return problem
