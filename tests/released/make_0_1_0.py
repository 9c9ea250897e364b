"""Write this folder's archive. Run it with the release that it is to record: see README.md."""

import json
import os
import shutil
import sys
import tarfile
from pathlib import Path

from projects import cli, new_project, run, run_stages, set_params
from sounds import listed_corpus, noise, tone, write

from earmark.files import read_arrays, write_arrays
from earmark.systems.table import SYSTEMS

SCENES = "bus", "cafe/restaurant", "park"
SMALLER = {"glte.fast.deals": 1, "cnn.filters": 4, "acnn.filters": 4, "baseline_logmel.bands": 10}


def predicted(reference, clips):
    rows = json.loads(cli("predict", "--json", "--model", reference, clips))
    return {Path(row["filename"]).name: row["probabilities"] for row in rows}


def start(root, sources):
    new_project(root, **SMALLER)
    os.chdir(root)
    cli("data", "use", sources["field"], "--eval", sources["later"], "--sample-rate", 4000)
    author = {"lastname": "Test", "firstname": "A", "email": "test@example.com"}
    author["affiliation"] = {"abbreviation": "Lab", "institute": "Lab"}
    set_params(root, {"data.folds": ["fold1", "fold2"], "submission.authors": [author]})


def narrow(path):
    """The kernel member's whitening takes 21 MB. A few of its columns have the same format."""
    arrays = read_arrays(path)
    for name in "whitening", "landmarks":
        arrays[name] = arrays[name][:, -24:]
    write_arrays(path, arrays)


def anonymous(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return None if "__pycache__" in entry.name else entry


def main(scratch, archive):
    kept, answers = scratch / "released", {}
    clips = kept / "clips"
    write(clips / "short.wav", noise(0.6, seed=1) + tone(300, 0.6))
    write(clips / "long.flac", noise(2.3, 11_025, seed=2) + tone(750, 2.3, 11_025), 11_025)
    sources = {
        "field": listed_corpus(scratch / "field", SCENES, clips=1),
        "later": listed_corpus(scratch / "later", SCENES, locations=1, clips=1),
    }

    start(scratch / "all", sources)
    cli("systems", *SYSTEMS)
    run_stages(Path.cwd(), until="train")
    narrow(Path("models/fusion/full/modulation.npz"))
    for name in SYSTEMS:
        shutil.copytree(f"models/{name}/full", kept / "models" / name)
        answers[f"models/{name}"] = predicted(kept / "models" / name, clips)

    start(root := kept / "project", sources)
    cli("systems", "cnn")
    for number, filters in enumerate([4, 5], 1):
        set_params(root, {"cnn.filters": filters})
        run(root, "dvc", "repro")
        run(root, "git", "add", "-A")
        run(root, "git", "commit", "-m", "Train")
        cli("promote", "cnn")
        answers[f"cnn/{number}"] = predicted(f"cnn/{number}", clips)
    cli("submit")
    cli("export", "cnn@submission", kept / "export")
    (kept / "answers.json").write_text(json.dumps(answers, indent=2))
    (kept / "comparison.json").write_text(cli("compare", "--all", "--json"))
    (root / "src/earmark").unlink()  # it names this machine's install
    shutil.rmtree(root / ".git/hooks")
    with tarfile.open(archive, "w:xz", preset=9) as packed:
        packed.add(kept, kept.name, filter=anonymous)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
