"""What the readers of a flow meter ask of it."""

from enum import Flag, auto


class Needs(Flag):
    """The parts of a meter's work. What nobody needs is not done."""

    NOTHING = 0
    ROWS = auto()
    BARE_ROWS = auto()  # rows, which may lack their details
    OBSERVATIONS = auto()
    FRAMING = auto()  # the sizes of frames and IP headers
    VERDICTS = auto()  # a row then waits for its flow's last observation
    TIMELINE = auto()
    SIGHTINGS = auto()  # contacts, and names unless the settings forbid
    SERVER_NAMES = auto()  # of each row and observation
    ENDINGS = auto()  # among the sightings
