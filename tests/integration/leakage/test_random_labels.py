"""Labels that are random by location score at chance. Injected leaks test the check."""

import numpy as np
import pytest
import scipy.fft

from earmark.errors import LeakageError
from earmark.files import read_arrays, read_json
from earmark.glte.crossfit import BlindBags
from helpers.audio import make_noise, write_audio
from helpers.cli import read_lineage, run_cli
from helpers.project import run_stages, set_params


def write_random_label_corpus(directory, *, has_true_locations):
    """Write 80 locations that each have a strong spectral colouring and an unrelated label."""
    rng = np.random.default_rng(0)
    lines = ["filename,scene_label,identifier,fold"]
    for location in range(80):
        log_gains = np.interp(np.arange(4001), np.linspace(0, 4000, 12), rng.normal(0, 0.4, 12))
        scene = ("bus", "park")[location % 2]
        for clip in range(4):
            filename = f"{location}_{clip}.wav"
            spectrum = 10**log_gains * scipy.fft.rfft(make_noise(seed=[location, clip]))
            write_audio(directory / filename, 0.1 * scipy.fft.irfft(spectrum))
            if has_true_locations:
                lines.append(f"{filename},{scene},{location},{location // 2 % 2 + 1}")
            else:
                lines.append(f"{filename},{scene},{filename},{clip % 2 + 1}")
    (directory / "list.csv").write_text("\n".join(lines))
    return directory / "list.csv"


def train_on_random_labels(project, systems, *, has_true_locations=True):
    """Return the node accuracy of each GLTE view, and the accuracy of each system."""
    source = project.root.with_name("corpus")
    run_cli("data", "use", write_random_label_corpus(source, has_true_locations=has_true_locations))
    set_params(project.root, {"fusion.glte_weight": 0.4})
    run_cli("systems", *systems)
    run_stages(project.root, stop_before="track")
    records = [read_json(project.results(system) / "record.json") for system in systems]
    node_accuracies = [
        value for record in records for value in record["agreement"]["full"]["views"]
    ]
    return node_accuracies, [record["metrics"]["accuracy"] for record in records]


def test_embeddings_and_accuracy_are_at_chance(project):
    node_accuracies, accuracies = train_on_random_labels(project, ["cnn_plus", "acnn", "fusion"])
    assert node_accuracies == pytest.approx([0.5] * len(node_accuracies), abs=0.08)
    assert accuracies == pytest.approx([0.5] * 3, abs=0.15)


def test_check_detects_a_location_in_both_subsets(project):
    systems = ["cnn_plus", "fusion"]
    _, accuracies = train_on_random_labels(project, systems, has_true_locations=False)
    assert min(accuracies) > 0.7


def test_check_and_promote_detect_in_sample_embeddings(project, monkeypatch):
    def predict_in_sample(bags, forest, *arguments):
        return forest.probability(*arguments)

    monkeypatch.setattr(BlindBags, "blind_probability", predict_in_sample)
    node_accuracies, _ = train_on_random_labels(project, ["cnn"])
    assert min(node_accuracies) > 0.8
    with pytest.raises(LeakageError, match=r"(?s)CNN.*\d%.*--force"):
        run_cli("promote", "cnn")
    run_cli("promote", "cnn", "--force")
    assert read_lineage("cnn@submission")["tags"]["gate"] == "forced"


def test_promote_detects_the_paper_profiles_view_by_clip(project):
    set_params(project.root, {"profile": "paper"})
    node_accuracies, _ = train_on_random_labels(project, ["cnn_plus", "acnn"])
    by_location, by_clip = node_accuracies[:2]
    assert by_location < 0.58
    assert by_clip > 0.7
    tree_offsets = read_arrays(project.models("acnn") / "full/embedder.npz")["mfcc.starts"]
    assert len(tree_offsets) == 4 + 1  # glte.paper.test_trees is 4.
    with pytest.raises(LeakageError, match=r"glte\.views.*'clip'"):
        run_cli("promote", "acnn")
