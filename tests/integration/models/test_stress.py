"""`earmark stress`, and the augmented samples of a large corpus."""

import numpy as np
import pytest

from earmark.errors import StaleResultError
from earmark.evaluation.conditions import CONDITIONS
from earmark.inputs import copies
from earmark.inputs.modulation import MODULATIONS
from earmark.learners.examples import Examples
from earmark.registry.runs import finished_runs
from helpers.cli import read_comparison_rows, run_cli
from helpers.plots import record_figures
from helpers.project import open_store, set_params


def test_stress_scores_the_fold_models_and_logs_to_mlflow(augmented_project):
    assert "Worst stress" not in run_cli("compare")

    with record_figures() as figures:
        output = run_cli("stress")

    assert "Mains hum 10 dB below *" in output
    assert "Device c, left out of training" in output
    with open_store(augmented_project) as store:
        [metrics] = [run.data.metrics for run in finished_runs(store)]
    assert metrics["stress/recorded"] == pytest.approx(metrics["accuracy"])
    assert metrics["stress/8_khz"] > 0.9
    assert metrics["stress/without_device/a"] > 0.9
    accuracies = [metrics[f"stress/{condition.name}"] for condition in CONDITIONS]
    assert read_comparison_rows()[0]["worst_stress"] == min(accuracies)

    [axes] = figures["stress.png"].axes
    plotted = [line.get_xdata()[0] / 100 for line in axes.lines[: len(CONDITIONS)]]
    assert plotted == pytest.approx(accuracies)
    assert axes.get_yticklabels()[0].get_text() == CONDITIONS[0].title
    assert (augmented_project / "results/modulation/stress/stress.png").is_file()


def test_stress_rejects_stale_models(augmented_project):
    set_params(augmented_project, {"modulation.ridge": 1})
    with pytest.raises(StaleResultError, match="modulation"):
        run_cli("stress")


def test_large_corpus_augments_a_subset_and_pairs_each_sample_with_its_clip(
    augmented_project, monkeypatch
):
    work_directory = augmented_project / "work"
    clip_indices = np.random.default_rng(0).permutation(60)[:45]
    rows = np.arange(40)

    def load_examples():
        views, view_rows = MODULATIONS.with_copies().training(work_directory, "", clip_indices)
        examples = Examples.of(views, view_rows, clip_indices % 2, clip_indices, 2)
        return examples.subset(np.arange(5, 45))

    originals = load_examples().read(rows, 0)
    augmented = load_examples().read(rows, 1)
    monkeypatch.setattr(copies, "ENOUGH_COPIES", 20)

    run_cli("stage", "extract", "modulation_copies")

    assert np.load(work_directory / "modulation_copies.npy").shape[:2] == (20, 1)
    is_augmented = copies.has_copies(60)[clip_indices[5:]]
    expected = np.where(is_augmented[:, None], augmented, originals)
    np.testing.assert_array_equal(load_examples().read(rows, 1), expected)
    view_indices, sampled_clips = load_examples().rows(1000)
    assert sampled_clips[view_indices == 1].tolist() == np.flatnonzero(is_augmented).tolist()
