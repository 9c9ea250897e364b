"""The stages that some systems need, as `dvc.yaml` has them."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from earmark.inputs.input import CLIP_KEYS, SPLIT_KEYS, Extracted, Input, with_sources
from earmark.project.code import input_code, is_earmarks, stage_code, training_code
from earmark.project.layout import FULL, INSTALLED, STAGE_COMMAND, Project
from earmark.project.selection import with_lenders
from earmark.project.yaml_files import on_one_line
from earmark.settings import OWN, Params
from earmark.systems.system import System

HERE = Project(Path())

Stage = dict[str, Any]
Output = Path | dict[str, dict[str, bool]]  # a file, or a path with options


def list_stages(
    project: Project, systems: list[System], names: list[str], sections: Params
) -> dict[str, Stage]:
    """Return the stages that train `systems` and score those in `names`."""

    def stage(command: str, deps: list[Path], code: list[Path], *rest: Any) -> Stage:
        return _stage(command, [*deps, *_in_project(project, code)], *rest)

    trained = with_lenders(systems)
    tried = [s for s in trained if s.sections[0].name.startswith(f"{OWN}.") and not s.parts]
    stages: dict[str, Stage] = {
        "prepare": {
            "cmd": f"{STAGE_COMMAND} prepare",
            "params": [{HERE.params.name: None}],
            "outs": [{HERE.ready.as_posix(): {"cache": False}}],
        }
    }
    start = [HERE.ready, HERE.development]
    for system in tried:
        stages[f"try-{system.name}"] = stage(
            *(f"trial {system.name}", start, stage_code("trial", system.code)),
            *([*CLIP_KEYS, *_sections(system)], HERE.tried(system.name)),
        )
    stages["index"] = stage(
        "index", start, stage_code("index"), CLIP_KEYS, HERE.index, HERE.provenance
    )
    for reads in with_sources(each for system in trained for each in system.inputs):
        deps = [HERE.development, HERE.index] if reads.needs_audio else [HERE.index]
        deps += _outputs(reads.sources)
        if isinstance(reads, Extracted):
            deps += reads.get_external_paths(sections, project.root)
        outputs = [_declare_output(path) for path in _written_by(reads)]
        stages[reads.name.replace(".", "-")] = stage(
            reads.command, deps, input_code(reads), reads.keys, *outputs
        )
    for system in trained:
        deps = [HERE.index, HERE.provenance, *_outputs(system.inputs)]
        deps += [
            kind(each.name) for each in system.lenders for kind in (HERE.models, HERE.training)
        ]
        deps += [HERE.tried(system.name)] if system in tried else []
        stages[f"train-{system.name}"] = stage(
            f"train {system.name}",
            deps,
            training_code(system),
            [*SPLIT_KEYS, *CLIP_KEYS, *_sections(system)],
            _declare_output(HERE.models(system.name)),
            _declare_output(HERE.training(system.name)),
        )
    stages["evaluate"] = {"foreach": on_one_line(names), "do": _evaluate(project, "${item}")}
    stages["track"] = {
        "cmd": f"{STAGE_COMMAND} track",
        "deps": [(HERE.results(name) / "record.json").as_posix() for name in names],
        # Neither cached nor removed, so that the stage reruns just when the store is wiped.
        "outs": [{HERE.receipt.as_posix(): {"cache": False, "persist": True}}],
    }
    return stages


def _evaluate(project: Project, system: str) -> Stage:
    results = HERE.results(system)
    deps = [HERE.index, HERE.training(system), *_in_project(project, stage_code("evaluate"))]
    outs = results / "record.json", _declare_output(results / "pictures")
    confusion = {"template": "confusion", "x": "predicted", "y": "scene_label"}
    return _stage(f"evaluate {system}", deps, ["data.name"], *outs) | {
        "metrics": [{(results / "metrics.json").as_posix(): {"cache": False}}],
        "plots": [
            {(results / "predictions.csv").as_posix(): confusion},
            {(results / "curves.csv").as_posix(): {"x": "epoch", "y": "loss"}},
        ],
    }


def _declare_output(path: Path) -> Output:
    """Make a directory persistent, or DVC would delete it, with any user's files, before a run."""
    is_directory = not path.suffix
    return {path.as_posix(): {"persist": True}} if is_directory else path


def _stage(arguments: str, deps: Sequence[Path], params: Sequence[str], *outs: Output) -> Stage:
    return {
        "cmd": f"{STAGE_COMMAND} {arguments}",
        "deps": [path.as_posix() for path in deps],
        "params": on_one_line(params),
        "outs": on_one_line(out.as_posix() if isinstance(out, Path) else out for out in outs),
    }


def _sections(system: System) -> list[str]:
    return [section.name for section in system.all_sections]


def _outputs(inputs: Sequence[Input]) -> list[Path]:
    return [path for each in with_sources(inputs) for path in _written_by(each)]


def _written_by(reads: Input) -> list[Path]:
    pins = reads.fitted_files(HERE.work, FULL) if isinstance(reads, Extracted) else []
    return [reads.output(HERE.work), *pins]


def _in_project(project: Project, files: list[Path]) -> list[Path]:
    theirs = [file.relative_to(project.root) for file in files if not is_earmarks(file)]
    return [*_through_the_link(frozenset(filter(is_earmarks, files))), *theirs]


@cache
def _through_the_link(files: frozenset[Path]) -> list[Path]:
    """A package of Earmark's that is needed whole is named once."""
    paths = {file.parent if _modules(file.parent) <= files else file for file in files}
    paths -= {path for path in paths if paths & set(path.parents)}
    return [HERE.code / path.relative_to(INSTALLED) for path in sorted(paths)]


@cache
def _modules(package: Path) -> set[Path]:
    return set(package.rglob("*.py"))
