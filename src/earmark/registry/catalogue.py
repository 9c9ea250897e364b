"""A project's versions and aliases, in the form that git keeps."""

from pydantic import BaseModel, ConfigDict, Field

NAME = r"^[a-z0-9][a-z0-9_-]{0,99}$"


class Version(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    hash: str = Field(pattern=r"^[0-9a-f]{32}$")  # of its package's files
    key: str  # of its run's record
    tags: dict[str, str] = {}
    revision: int = 0  # of its tags; it tells which of two copies is the later
    is_deleted: bool = False  # in MLflow. DVC keeps its files, and its number is not used again.


class Alias(BaseModel):
    version: int | None = None
    earlier: list[int] = []  # the versions that had it, oldest first
    moves: int = 0  # tells which of two copies is the later

    def moved_to(self, version: int | None) -> Alias:
        if version == self.version:
            return self
        earlier = [*self.earlier, self.version] if self.version else self.earlier
        return Alias(version=version, earlier=earlier, moves=self.moves + 1)

    def moved_back(self, existing: set[int]) -> Alias | None:
        earlier = [number for number in self.earlier if number in existing]
        while earlier[-1:] == [self.version]:
            earlier.pop()
        if not earlier:
            return None
        return Alias(version=earlier[-1], earlier=earlier[:-1], moves=self.moves + 1)


class Entry(BaseModel):
    """One registered model."""

    aliases: dict[str, Alias] = {}
    versions: dict[int, Version] = {}

    @property
    def is_deleted(self) -> bool:
        return all(version.is_deleted for version in self.versions.values())


class Catalogue(BaseModel):
    project: str = Field(pattern=NAME)
    has_older_runs: bool = False  # from before runs named their project
    models: dict[str, Entry] = {}
