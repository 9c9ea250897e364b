"""Typed settings, and the named sections that they are read from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("input should be a number")
    return value


OWN = "own"  # the key of a user's systems
Params = Mapping[str, Any]
_NUMBER = BeforeValidator(_not_boolean)
Count = Annotated[int, Field(ge=1), _NUMBER]
Natural = Annotated[int, Field(ge=0), _NUMBER]
Positive = Annotated[float, Field(gt=0), _NUMBER]
Weight = Annotated[float, Field(ge=0), _NUMBER]
Fraction = Annotated[float, Field(ge=0, le=1), _NUMBER]
Rate = Annotated[float, Field(ge=0, lt=1), _NUMBER]


class Settings(BaseModel):
    """Immutable settings that refuse unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class SystemSettings(Settings):
    """The first section of a system."""

    augment: StrictBool = False  # whether it also trains on degraded copies of its clips


@dataclass(frozen=True)
class Section[S: Settings]:
    """A key of the params, and the class of its settings."""

    name: str
    kind: type[S]
    defaults: str = ""  # its block, as `earmark systems` adds it to params.yaml
    moved_from: str = ""  # the section in which an earlier release kept its keys

    def stored(self, params: Params) -> dict[str, Any]:
        """Its values in a stored model's params."""
        values = {**params.get(self.moved_from, {}), **params.get(self.name, {})}
        return {key: values[key] for key in self.kind.model_fields if key in values}

    def read(self, params: Params) -> S:
        return self.kind.model_validate(params[self.name])
