"""A dictionary that forgets."""

from typing import Any

import cython


@cython.final
@cython.cclass
class Recent:
    """At most `capacity` values. The half that was used least lately is forgotten at once."""

    def __init__(self, capacity: int) -> None:
        self.newer = dict[object, Any]()
        self.older = dict[object, Any]()
        self.half = capacity // 2

    def get(self, key: object) -> Any:
        value = self.newer.get(key)
        if value is None:
            value = self.older.get(key)
            if value is not None:
                self.put(key, value)
        return value

    def put(self, key: object, value: object) -> cython.int:
        if len(self.newer) >= self.half:
            self.newer, self.older = {}, self.newer
        self.newer[key] = value
        return 0
