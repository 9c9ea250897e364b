"""The released commit beside this checkout, from a corpus to the answers for a folder."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import command, show
from earmark.commands.intake import DEMO
from earmark.corpus.demo import SIZES, generate
from earmark.files import read_json

RELEASED = "e45bf81"
DEFAULT_SYSTEMS = ["cnn", "acnn", "cnn_plus", "acnn_plus"]


def main(corpus: Path | None, size: str, systems: list[str]) -> None:
    """Both start with no compiled code, as after installing. With no corpus, one is generated."""
    with TemporaryDirectory() as scratch:
        corpus = corpus or generate(Path(scratch), SIZES[size])["development"]
        source = DEMO if str(corpus) == DEMO else str(corpus.resolve())
        released, now = (
            _measure(Path(scratch, commit), source, systems or DEFAULT_SYSTEMS)
            for commit in (RELEASED, "HEAD")
        )
    rows = [[name, released[name], now[name], released[name] / now[name]] for name in now]
    show(["", "Released", "Now", "Ratio"], rows, digits=4)


def _measure(folder: Path, corpus: str, systems: list[str]) -> dict[str, float]:
    """Of the commit that `folder` is named after."""

    def run(*arguments: object) -> tuple[float, float]:
        return command(root, *arguments, PYTHONPATH=str(folder / "src"))

    (root := folder / "project").mkdir(parents=True)
    source = subprocess.check_output(["git", "archive", folder.name, "src"])
    subprocess.run(["tar", "-x"], input=source, cwd=folder, check=True)
    run("python", "-m", "compileall", folder / "src")
    run("earmark", "init", ".")
    run("earmark", "systems", *systems)
    figures = {"data use, s": run("earmark", "data", "use", corpus)[0]}
    figures["dvc repro, s"], figures["dvc repro, GB"] = run("dvc", "repro", "-q")
    figures["promote, s"] = run("earmark", "promote", *systems)[0]
    if corpus == DEMO:
        figures |= {f"{name}, s": run("earmark", name)[0] for name in ("submit", "compare")}
        figures["make demo, s"] = sum(v for name, v in figures.items() if name.endswith(", s"))
    predict = "earmark", "predict", "--model", f"{systems[0]}@submission", "data/development"
    figures[f"predict the corpus with {systems[0]}, s"] = run(*predict)[0]
    for name in systems:
        metrics = read_json(root / "results" / name / "metrics.json")
        figures[f"{name}, accuracy"] = 100 * metrics["accuracy"]
    shutil.rmtree(root)  # a large corpus fills the disk
    return figures
