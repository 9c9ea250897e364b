"""Describe where a model came from."""

import re
import shlex
from typing import Any

from earmark.evaluation.record import IMPORTED_ACCURACY, Score
from earmark.project.references import Found, find_model
from earmark.registry.packaging import run_id_of
from earmark.registry.reference import MODELS


def lineage(reference: str) -> dict[str, Any]:
    found = find_model(reference)
    record, version = found.record, found.version
    name = f"{version.name}/{version.version}" if version else record.system
    fixed = MODELS + name if version else reference  # an alias may move
    folder = "../rebuilt-" + re.sub(r"\W+", "-", name) + f"-{record.key[:6]}"
    tags = version.tags if version else {}
    return {
        "model": name,
        "run": _find_run_id(found),
        "commit": record.commit,
        "dirty": record.is_dirty,
        "corpus": " ".join([record.corpus.name, *(f"({c})" for c in record.corpus.caveats)]),
        "accuracy": round(record.metrics["accuracy"], 4),
        **_describe_edits(record.score),
        "tested": record.corpus.tested,
        "tags": dict(sorted(tags.items())),
        "hashes": record.hashes,
        "params": record.params,
        "rebuild": [shlex.join(["earmark", "rebuild", fixed, folder])],
    }


def _find_run_id(model: Found) -> str | None:
    """Return the id of the model's run in this store. A package names the run that logged it."""
    if not model.version:
        return run_id_of(model.package)
    return model.version.run_id or None


def _describe_edits(score: Score) -> dict[str, Any]:
    if score.imported_accuracy is None:
        return {}
    return {IMPORTED_ACCURACY: round(score.imported_accuracy, 4), "edits": score.corpus.edits}
