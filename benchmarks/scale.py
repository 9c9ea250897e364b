"""Each stage on a corpus like TAU 2022 Mobile: clips of 1 s, 10 scenes, 9 devices, one split."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from joblib import parallel_config

from benchmarks.pipeline import show_stages
from benchmarks.timing import command, show
from earmark.corpus.dcase_layout import SETUP
from earmark.corpus.demo import DemoSize, generate
from earmark.files import read_json, write_text

SCENES, LOCATIONS, DEVICES = 10, 50, 9
TESTED = 15  # of a scene's locations


def main(clips: int, systems: list[str]) -> None:
    with TemporaryDirectory() as scratch:
        corpus, root = _corpus(Path(scratch), clips), Path(scratch, "project")
        command(Path(), "earmark", "init", root)
        command(root, "earmark", "systems", *systems)
        rows = [["earmark data use", *command(root, "earmark", "data", "use", corpus)]]
        show_stages(root)
        rows.append(["earmark review", *command(root, "earmark", "review", systems[0])])
        show([f"{clips} clips", "Seconds", "Peak memory, GB"], rows)
        scores = [
            [s, read_json(root / "results" / s / "metrics.json")["accuracy"]] for s in systems
        ]
        show(["System", "Accuracy"], scores)


def _corpus(folder: Path, clips: int) -> Path:
    """The devices are only names: all sound alike."""
    each = -(-clips // (SCENES * LOCATIONS))
    size = DemoSize(SCENES, LOCATIONS, each, 1, 1, seconds=1, rate=16_000, channels=1)
    with parallel_config("loky"):
        corpus = generate(folder, size)["development"]
    shutil.rmtree(corpus / SETUP)
    rows = (corpus / "meta.txt").read_text(encoding="utf-8").splitlines()
    lines = [
        f"{row}\td{n % DEVICES}\t{'test' if n < each * SCENES * TESTED else 'train'}\n"
        for n, row in enumerate(rows[:clips])
    ]
    write_text(corpus / "meta.txt", "".join(["file\tscene\tlocation\tdevice\tsplit\n", *lines]))
    return corpus
