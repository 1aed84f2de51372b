"""What a model file says about itself. It is validated whenever one is opened."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, IPvAnyNetwork, JsonValue, model_validator

FORMAT_VERSION = 2
MAX_QUIET = 1024
MAX_CLASSES = 256
MAX_FEATURES = 4096
MAX_NAME = 200

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]
Mode = Literal["with_names", "without_names"]


class Metadata(BaseModel):
    """The base of a model file's fields: frozen, and with no unknown key."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Family(Metadata):
    """Classes that are one kind of attack, and how many verdicts make an incident of them."""

    name: Name
    classes: list[Name] = Field(min_length=1)
    group_by: Literal["source", "target"] = "source"
    # A flow votes when one of these is its likeliest attack, and this sure not to be benign.
    threshold: float = Field(default=0.9, gt=0, le=1)
    # An incident opens at this many votes. Each decays by a factor of e in `window_s`.
    votes: float = Field(default=10.0, ge=1, le=1e6)
    window_s: float = Field(default=60.0, ge=1, le=86_400)
    # A flow whose client sent this many packets opens an incident alone.
    lone_packets: int | None = Field(default=None, ge=1, lt=2**32)
    # The incident ends after this long without a vote.
    quiet_s: float = Field(default=180.0, ge=1, le=86_400)
    # When the source is outside the home networks. From inside, it is always 1.
    severity: int = Field(default=2, ge=1, le=3)
    # Facts far beyond what an alert needs are enough, even where the model disagrees.
    trusts_counts: bool = False


class QuietChannel(Metadata):
    """Traffic that calibration has seen, and that is no longer an attack of this family."""

    family: Name
    source: IPvAnyNetwork
    target: IPvAnyNetwork | None = None
    port: int | None = Field(default=None, ge=0, le=65535)
    up_to: float | None = Field(default=None, gt=0)  # the strength of the facts


class Thresholds(Metadata):
    """The log-odds from which a peer is a beacon if it is regular, a lead, or part of an alert."""

    beacon: float
    lead: float
    alert: float


class Architecture(Metadata):
    """A model's structure: its name, the code that runs it, and that code's settings."""

    name: Name
    kind: Name = "dense"  # which arithmetic turns the tensors into scores
    settings: dict[str, JsonValue] = {}


class Training(Metadata):
    """A model's provenance: the data and settings that it was trained with."""

    data: list[str]  # the names of files, without their folders
    rows: int
    dataset: str | None = None  # the published layout that they were recognised as
    settings: dict[str, JsonValue] = {}
    parent: str | None = None  # the model that this one was fine-tuned or calibrated from


class ModelInfo(Metadata):
    """A model's description: everything in its file but the tensors."""

    format_version: Literal[1, 2] = 2
    name: Name
    architecture: Architecture
    features: list[Name] = Field(min_length=1, max_length=MAX_FEATURES)
    preparation: Literal["z", "log_z"]
    classes: list[Name] = Field(min_length=2, max_length=MAX_CLASSES)  # the first is benign
    families: list[Family]
    quiet: list[QuietChannel] = Field(default=[], max_length=MAX_QUIET)
    thresholds: dict[Mode, Thresholds] = {}  # of a peer model
    training: Training
    scores: dict[str, JsonValue] = {}

    @property
    def judges_peers(self) -> bool:
        return bool(self.thresholds)

    def stored_fields(self) -> dict[str, Any]:
        """As a file of its format has them."""
        since_2: Any = {"quiet": True, "families": {"__all__": {"trusts_counts"}}}
        unused = (since_2 if self.format_version == 1 else {}) | {"thresholds": True}
        return self.model_dump(mode="json", exclude=None if self.thresholds else unused)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for kind, names in (("feature", self.features), ("class", self.classes)):
            if len(set(names)) < len(names):
                raise ValueError(f"a {kind} is listed twice")
        members = [name for family in self.families for name in family.classes]
        if len(set(members)) < len(members) or not set(members) <= set(self.classes[1:]):
            raise ValueError("families must list attack classes, each at most once")
        return self
