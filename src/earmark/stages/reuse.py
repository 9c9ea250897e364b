"""Keep an extraction within reach, so that a changed corpus costs only its new files."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmark import written
from earmark.corpus.store import link_or_copy
from earmark.files import read_json, write_json
from earmark.inputs.input import mapped

ARRAYS, CONTENTS = "arrays.npy", "contents.json"


@dataclass(frozen=True)
class Kept:
    """DVC deletes a stage's output before it runs, so a hard link to it stays in `folder`."""

    folder: Path
    recipe: str  # of the code and the params
    corpus: str

    def read(self) -> dict[str, np.ndarray]:
        """The arrays of each file's clips, by a digest of the file and of which they are."""
        if not (self.folder / CONTENTS).exists() or not (self.folder / ARRAYS).exists():
            return {}
        contents = read_json(self.folder / CONTENTS)
        # The same corpus again means that somebody has forced the stage.
        if contents["recipe"] != self.recipe or contents["corpus"] == self.corpus:
            return {}
        if contents["digest"] != written.digest(self.folder / ARRAYS):
            return {}
        arrays = mapped(self.folder / ARRAYS)
        return {file: arrays[start:stop] for file, (start, stop) in contents["rows"].items()}

    def write(self, arrays: Path, rows: Mapping[str, tuple[int, int]]) -> None:
        facts = {"recipe": self.recipe, "corpus": self.corpus, "digest": written.digest(arrays)}
        with written.replacing(self.folder / ARRAYS) as draft:
            link_or_copy(arrays, draft)
        write_json(self.folder / CONTENTS, facts | {"rows": rows})
