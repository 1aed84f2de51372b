"""How long work says how far it has got. The command line passes a bar down."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

# Takes a title and a total, and yields a function that takes how much is done.
Progress = Callable[[str, float | None], AbstractContextManager[Callable[[float], None]]]


def no_progress(title: str, total: float | None) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda done: None)
