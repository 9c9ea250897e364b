"""Earmark: from labelled recordings to a registered scene classifier with a leak-free score."""

from __future__ import annotations  # so that `inspect.signature` needs no heavy import

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from earmark.systems.model import Model
    from earmark.systems.waveform_classifier import ModulationClassifier

__all__ = ["ModulationClassifier", "compare", "load"]

# The libraries read these as they are imported. Other settings are in `startup`, for commands only.
os.environ.setdefault("DVC_NO_ANALYTICS", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def load(reference: str | os.PathLike[str]) -> Model:
    """Load `cnn@submission`, `cnn/3`, any MLflow model URI or an exported folder."""
    from earmark.project.loading import load_model

    return load_model(os.fspath(reference))


def compare(*, everything: bool = False) -> pd.DataFrame:
    """The table of `earmark compare` for the project around the current folder, the best first."""
    import pandas as pd

    from earmark.commands.compare import compare_runs
    from earmark.project.layout import Project

    tables = compare_runs(Project.here(), everything=everything).comparisons
    return pd.DataFrame([vars(row) | {"corpus": t.corpus.name} for t in tables for row in t.rows])


def __getattr__(name: str) -> Any:
    """Resolve the attributes that are slow to import on first use."""
    if name == "ModulationClassifier":
        from earmark.systems.waveform_classifier import ModulationClassifier

        return ModulationClassifier
    if name == "__version__":
        # Every stage depends on this file, so a literal here would retrain on each release.
        from importlib.metadata import PackageNotFoundError, version

        with suppress(PackageNotFoundError):  # An export has the code but not its metadata.
            return version("earmark")
    raise AttributeError(f"module 'earmark' has no attribute '{name}'")
