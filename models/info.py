"""What a model file says about itself. It is validated whenever one is opened."""

from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_network
from types import NoneType
from typing import Any, Final, Literal, Self

from pydantic_core import PydanticCustomError, SchemaValidator, core_schema, to_jsonable_python
from pydantic_core.core_schema import (
    CoreSchema,
    bool_schema,
    dict_schema,
    float_schema,
    int_schema,
    list_schema,
    literal_schema,
    str_schema,
)

from nidsd.features.addresses import Network
from nidsd.models.validation import Validated, checked, parsed_by

FORMAT_VERSION: Final = 2
MAX_QUIET = 1024
MAX_CLASSES = 256
MAX_FEATURES = 4096
MAX_NAME = 200


def _finite(**limits: Any) -> CoreSchema:
    return float_schema(allow_inf_nan=False, **limits)


def _network(given: Any) -> Network:
    with suppress(ValueError):
        return ip_network(given)
    raise PydanticCustomError("ip_any_network", "value is not a valid IPv4 or IPv6 network")


def _json_object() -> CoreSchema:
    value = core_schema.definition_reference_schema("value")
    table = dict_schema(str_schema(), value)
    kinds: dict[type, CoreSchema] = {
        bool: bool_schema(),  # before int, of which it is a kind
        int: int_schema(),
        float: _finite(),
        str: str_schema(),
        list: list_schema(value),
        dict: table,
        NoneType: core_schema.none_schema(),
    }
    any_kind = core_schema.tagged_union_schema(
        {kind.__name__: schema for kind, schema in kinds.items()},
        lambda given: next((kind.__name__ for kind in kinds if isinstance(given, kind)), ""),
        custom_error_type="invalid-json-value",
        custom_error_message="input was not a valid JSON value",
        ref="value",
    )
    # A validator of its own, since a schema may hold a definition only once.
    validator = SchemaValidator(core_schema.definitions_schema(table, [any_kind]))
    return parsed_by(validator.validate_python)


NAME = str_schema(min_length=1, max_length=MAX_NAME)
JSON_OBJECT = _json_object()


class Record(Validated):
    """The base of a model file's fields. The constructor validates too: 1.0 must not hash as 1."""

    def __post_init__(self) -> None:
        self._validator().validate_python(vars(self), self_instance=self)


@dataclass(frozen=True, kw_only=True)
class Family(Record):
    """Classes that are one kind of attack, and how many verdicts make an incident of them."""

    name: str = checked(NAME)
    classes: list[str] = checked(list_schema(NAME, min_length=1))
    group_by: Literal["source", "target"] = checked(literal_schema(["source", "target"]), "source")
    # A flow votes when one of these is its likeliest attack, and this sure not to be benign.
    threshold: float = checked(_finite(gt=0, le=1), 0.9)
    # An incident opens at this many votes. Each fades by a factor of e in `window_s`.
    votes: float = checked(_finite(ge=1, le=1e6), 10.0)
    window_s: float = checked(_finite(ge=1, le=86_400), 60.0)
    # A flow whose client sent this many packets opens an incident alone.
    lone_packets: int | None = checked(int_schema(ge=1, lt=2**32), None)
    # The incident ends after this long without a vote.
    quiet_s: float = checked(_finite(ge=1, le=86_400), 180.0)
    # When the source is outside the home networks. From inside, it is always 1.
    severity: int = checked(int_schema(ge=1, le=3), 2)
    # Facts far beyond what an alert needs are enough, even where the model disagrees.
    trusts_counts: bool = checked(bool_schema(), False)


@dataclass(frozen=True, kw_only=True)
class QuietChannel(Record):
    """Traffic that calibration has seen, and that is no longer an attack of this family."""

    family: str = checked(NAME)
    source: Network = checked(parsed_by(_network))
    target: Network | None = checked(parsed_by(_network), None)
    port: int | None = checked(int_schema(ge=0, le=65535), None)
    up_to: float | None = checked(_finite(gt=0), None)  # the strength of the facts


@dataclass(frozen=True, kw_only=True)
class Architecture(Record):
    """A model's structure: its name, the code that runs it, and that code's settings."""

    name: str = checked(NAME)
    kind: str = checked(NAME, "dense")  # which arithmetic turns the tensors into scores
    settings: dict[str, Any] = checked(JSON_OBJECT, {})


@dataclass(frozen=True, kw_only=True)
class Training(Record):
    """A model's provenance: the data and settings that it was trained with."""

    data: list[str] = checked(list_schema(str_schema()))  # files' names, without their folders
    rows: int = checked(int_schema())
    # The published layout that they were recognised as.
    dataset: str | None = checked(str_schema(), None)
    settings: dict[str, Any] = checked(JSON_OBJECT, {})
    # The model that this one was fine-tuned or calibrated from.
    parent: str | None = checked(str_schema(), None)


@dataclass(frozen=True, kw_only=True)
class ModelInfo(Record):
    """A model's description: everything in its file but the tensors."""

    format_version: Literal[1, 2] = checked(literal_schema([1, 2]), 2)
    name: str = checked(NAME)
    architecture: Architecture = checked(Architecture.schema())
    features: list[str] = checked(list_schema(NAME, min_length=1, max_length=MAX_FEATURES))
    preparation: Literal["z", "log_z"] = checked(literal_schema(["z", "log_z"]))
    # The first is benign.
    classes: list[str] = checked(list_schema(NAME, min_length=2, max_length=MAX_CLASSES))
    families: list[Family] = checked(list_schema(Family.schema()))
    quiet: list[QuietChannel] = checked(
        list_schema(QuietChannel.schema(), max_length=MAX_QUIET), []
    )
    training: Training = checked(Training.schema())
    scores: dict[str, Any] = checked(JSON_OBJECT, {})

    def stored_fields(self) -> dict[str, Any]:
        """As a file of its format has them."""
        since_2: Any = {"quiet": True, "families": {"__all__": {"trusts_counts"}}}
        exclude = since_2 if self.format_version == 1 else None
        return to_jsonable_python(self, exclude=exclude, fallback=str)

    def _check(self) -> Self:
        for kind, names in (("feature", self.features), ("class", self.classes)):
            if len(set(names)) < len(names):
                raise ValueError(f"a {kind} is listed twice")
        members = [name for family in self.families for name in family.classes]
        if len(set(members)) < len(members) or not set(members) <= set(self.classes[1:]):
            raise ValueError("families must list attack classes, each at most once")
        return self
