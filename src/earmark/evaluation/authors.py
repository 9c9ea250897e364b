"""The `submission` block of `params.yaml`: the challenge, and who enters it."""

import re
import unicodedata
from typing import Annotated, Literal

from pydantic import Field

from earmark.errors import SubmissionError
from earmark.settings import Settings

PLACEHOLDERS = {"Lastname", "Firstname", "name@example.org", "Institute"}

Text = Annotated[str, Field(min_length=1)]


class Affiliation(Settings):
    abbreviation: Text
    institute: Text
    department: str | None = None
    location: str | None = None


class Author(Settings):
    lastname: Text
    firstname: Text
    email: Text
    corresponding: bool = False
    affiliation: Affiliation


class SubmissionSettings(Settings):
    challenge: Literal["dcase2017", "dcase2018"]
    source_code: str | None
    report: str | None = None
    authors: Annotated[list[Author], Field(min_length=1)]

    def placeholders(self) -> set[str]:
        return PLACEHOLDERS & {
            text
            for a in self.authors
            for text in (a.lastname, a.firstname, a.email, *a.affiliation.model_dump().values())
        }

    @property
    def stem(self) -> str:
        author = next((a for a in self.authors if a.corresponding), self.authors[0])
        task = "task1" if self.challenge == "dcase2017" else "task1a"
        return f"{_ascii(author.lastname)}_{_ascii(author.affiliation.abbreviation)}_{task}"


def _ascii(name: str) -> str:
    if letters := re.sub(r"[^A-Za-z0-9-]", "", unicodedata.normalize("NFKD", name)):
        return letters
    raise SubmissionError(f"The submission's label needs '{name}' in Latin letters.")
