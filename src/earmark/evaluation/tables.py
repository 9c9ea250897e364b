"""A comparison in words and tables."""

from dataclasses import asdict
from typing import Any

from earmark.evaluation.comparison import Comparison, Lead, Row
from earmark.evaluation.markup import Style, escape, table

CONVENTION = "Accuracy is balanced: each scene's mean over its folds, then the mean of the scenes."


def render(comparison: Comparison, style: Style, *, per_class: bool, with_runs: bool) -> str:
    corpus = comparison.corpus
    title = f"{corpus.name} ({corpus.hash[:8]}), tested on {corpus.tested}."
    edits = [f"Clips since the import: {corpus.edits}."] if corpus.is_edited else []
    parts = [escape(" ".join([title, *edits, *corpus.caveats, comparison.note]).strip(), style)]
    parts.append(table(_by_scene(comparison) if per_class else _main(comparison, with_runs), style))
    if devices := sorted(comparison.rows[0].device_accuracy):
        rows = [[d, *(percent(r.device_accuracy[d]) for r in comparison.rows)] for d in devices]
        parts.append(table([["Device", *map(_name, comparison.rows)], *rows], style))
    parts.append(CONVENTION)
    if verdicts := [escape(text, style) for text in _verdicts(comparison)]:
        parts.append(("\n" if style == "text" else "\n\n").join(verdicts))
    return "\n\n".join(parts)


def as_json(comparison: Comparison) -> dict[str, Any]:
    return {
        "corpus": comparison.corpus.model_dump() | {"caveats": comparison.corpus.caveats},
        "systems": [asdict(row) for row in comparison.rows],
        "note": comparison.note,
        "verdicts": _verdicts(comparison),
        "published": [
            {"title": figure.title, "accuracy": round(figure.accuracy / 100, 3)}
            for figure in comparison.published
        ],
    }


def _main(comparison: Comparison, with_runs: bool) -> list[list[str]]:
    header = ["System", "Accuracy %", "95% interval", "As imported %", "Fold SD", "Seeds"]
    header += ["Log loss", "Training"]
    header += ["Size", "Worst stress %", "Outside data", "Alias", "Run"]
    rows = [
        [
            _marked(row),
            percent(row.accuracy),
            " to ".join(map(percent, row.interval)),
            percent(row.imported_accuracy),
            percent(row.fold_spread),
            "" if row.seed_spread is None else f"{len(row.seeds)}, SD {percent(row.seed_spread)}",
            "" if row.log_loss is None else f"{row.log_loss:.2f}",
            _duration(row.training_seconds),
            f"{row.model_bytes / 1e6:.1f} MB",
            percent(row.worst_stress),
            ", ".join(row.outside_data),
            ", ".join(row.aliases),
            " ".join(run_id[:8] for run_id in row.run_ids) * with_runs,
        ]
        for row in comparison.rows
    ]
    rows += [
        [f"{figure.title} (published)", f"{figure.accuracy:.1f}", *[""] * (len(header) - 2)]
        for figure in comparison.published
    ]
    return [header, *rows]


def _by_scene(comparison: Comparison) -> list[list[str]]:
    """The form of Table 1 in the 2017 report."""
    scenes = comparison.corpus.scenes
    columns = [["Scene", *scenes, "Overall"]]
    for row in comparison.rows:
        accuracies = [*map(row.scene_accuracy.get, scenes), row.accuracy]
        columns.append([_marked(row), *map(percent, accuracies)])
    for figure in comparison.published:
        cells = [f"{value:.1f}" for value in figure.scene_accuracy] or [""] * len(scenes)
        columns.append([f"{figure.title} (published)", *cells, f"{figure.accuracy:.1f}"])
    rows = [list(row) for row in zip(*columns, strict=True)]
    if comparison.corpus.is_edited:
        imported = [percent(row.imported_accuracy) for row in comparison.rows]
        rows.append(["As imported", *imported, *[""] * len(comparison.published)])
    return rows


def _verdicts(comparison: Comparison) -> list[str]:
    best = _name(comparison.rows[0])
    return [verdict(best, _name(r), r.behind_best) for r in comparison.rows if r.behind_best]


def verdict(best: str, other: str, lead: Lead) -> str:
    if round(lead.size, 9) == 0:
        return f"{best} and {other} are level."
    figures = f"{percent(lead.size)} ± {percent(lead.margin)}"
    judgement = "the lead is real" if lead.is_real else "that could be chance"
    return f"{best} leads {other} by {figures} points: {judgement}."


def _name(row: Row) -> str:
    differences = ", ".join(f"{name}={value}" for name, value in row.differing_params.items())
    return f"{row.title} ({differences})" if differences else row.title


def _marked(row: Row) -> str:
    return f"{_name(row)}, stale" if row.is_stale else _name(row)


def percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{100 * fraction:.1f}"


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
