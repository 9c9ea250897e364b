"""A user's whole program for one fold, with no project: it reads the audio, fits and scores."""

import csv
import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr
from joblib import Parallel, delayed

import earmark

RATE = 16_000


def read(path: Path) -> np.ndarray:
    return soxr.resample(*soundfile.read(path, dtype="float32"), RATE)


corpus, fold = Path(sys.argv[1]), sys.argv[2]
with (corpus / "meta.csv").open(encoding="utf-8") as listing:
    rows = list(csv.DictReader(listing, delimiter="\t"))


def side(is_test: bool) -> tuple[list[np.ndarray], list[str]]:
    own = [row for row in rows if (row["fold"] == fold) == is_test]
    waveforms = Parallel(-1, "threading")(delayed(read)(corpus / row["filename"]) for row in own)
    return waveforms, [row["scene_label"] for row in own]


# The rival trains without augmentation too.
classifier = earmark.ModulationClassifier(RATE, copies=0).fit(*side(is_test=False))
print(classifier.score(*side(is_test=True)))
