"""Real scene recordings with random labels by location, imported without their locations."""

import shutil

import numpy as np
import pandas as pd

from earmark.files import read_json
from helpers.cli import run_cli
from helpers.project import run_stages, set_params


def test_hidden_real_locations_score_at_most_10_points_above_chance(project, shared_data, tmp_path):
    table = pd.read_csv(shared_data / "airport/meta.csv", sep="\t")
    table = table[table["source_label"] == "a"]
    locations, location_indices = np.unique(table["identifier"], return_inverse=True)
    set_params(project.root, {"modulation.augment": False})
    run_cli("systems", "modulation")
    accuracies = []
    for draw in range(3):
        labels = np.random.default_rng(draw).permutation(len(locations))[location_indices] % 3
        for index, (filename, label) in enumerate(zip(table["filename"], labels, strict=True)):
            path = tmp_path / f"draw{draw}/s{label}/{index}.ogg"
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(shared_data / "airport" / filename, path)
        run_cli("data", "use", tmp_path / f"draw{draw}")
        run_stages(project.root, stop_before="track")
        accuracies.append(read_json(project.results("modulation") / "metrics.json")["accuracy"])

    assert np.mean(accuracies) <= 1 / 3 + 0.1
