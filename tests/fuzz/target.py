"""What the fuzzer calls. A finding is an exception. The first byte says what the input is:

SCRIPT    settings, then steps of traffic (script.py), for the whole pipeline
CAPTURE   settings, then a capture file, which is merged with itself in the whole pipeline
NAMES     a message, for the parsers of names, the inventory and the state (names.py)
another   a frame and a file, for the readers alone, which take far more inputs in a second
"""

import sys
from collections import Counter

from tests.fuzz.names import Names
from tests.fuzz.pipeline import Settings, replay
from tests.fuzz.readers import Readers
from tests.fuzz.script import captures_of

SCRIPT, CAPTURE, NAMES = b"S", b"C", b"N"
BODY = 1 + len(Settings._fields)


class Target:
    """`reached` counts the inputs that led to each thing of note."""

    def __init__(self, folder):
        self.reached = Counter()
        self._folder, self._readers = folder, Readers()
        self.names = Names(self.reached)

    def __call__(self, data):
        # Code without the GIL reports a failed bounds check this way.
        faults, hook = [], sys.unraisablehook
        sys.unraisablehook = faults.append
        try:
            if data.startswith((SCRIPT, CAPTURE)):
                self._replay(data)
            elif data.startswith(NAMES):
                self.names(data[1:])
            else:
                self._readers(data)
        finally:
            sys.unraisablehook = hook
        assert not faults, faults[0].exc_value

    def _replay(self, data):
        captures = captures_of(data[BODY:]) if data.startswith(SCRIPT) else [data[BODY:]] * 2
        self.reached.update(["pipeline", *replay(captures, Settings(*data[1:BODY]), self._folder)])
