"""Dataclasses that pydantic-core validates, and its errors for messages of one line.

pydantic itself would be a third of a replay's start-up, so fields give their core schemas.
"""

from dataclasses import MISSING, Field, field, fields
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self

from pydantic_core import SchemaValidator, ValidationError, core_schema
from pydantic_core.core_schema import CoreSchema, ExtraBehavior

parsed_by = core_schema.no_info_plain_validator_function
prepared_by = core_schema.no_info_before_validator_function


def checked(schema: CoreSchema, default: Any = MISSING, *, repr: bool = True, **notes: str) -> Any:
    """A field of a `Validated`. It takes None if that is its default; `key` renames its input."""
    schema = core_schema.nullable_schema(schema) if default is None else schema
    if default is not MISSING:
        schema = core_schema.with_default_schema(schema, default=default)
    metadata = {"schema": schema, **notes}
    if isinstance(default, list | dict):
        return field(default_factory=default.copy, repr=repr, metadata=metadata)
    return field(default=default, repr=repr, metadata=metadata)


class Validated:
    """The base of a frozen dataclass that `parse` makes from outside data.

    The constructor and `dataclasses.replace` take values as they are.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    UNKNOWN_KEYS: ClassVar[ExtraBehavior] = "forbid"

    @classmethod
    def parse(cls, given: object) -> Self:
        """Raises ValidationError."""
        return cls._validator().validate_python(given)

    @classmethod
    def schema(cls) -> CoreSchema:
        """A model's and not a dataclass's, whose errors speak of keyword arguments."""
        parts = {
            one.name: core_schema.model_field(
                one.metadata["schema"], validation_alias=one.metadata.get("key")
            )
            for one in fields(cls)
            if "schema" in one.metadata
        }
        table = core_schema.model_fields_schema(
            parts, model_name=cls.__name__, extra_behavior=cls.UNKNOWN_KEYS
        )
        whole = core_schema.model_schema(cls, prepared_by(cls._prepare, table))
        return core_schema.no_info_after_validator_function(cls._check, whole)

    @classmethod
    @cache
    def _validator(cls) -> SchemaValidator:
        return SchemaValidator(cls.schema())

    @staticmethod
    def _prepare(given: object) -> object:
        """What the fields are read from. It may raise ValueError."""
        return given

    def _check(self) -> Self:
        """Raises ValueError if the fields do not go together."""
        return self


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
