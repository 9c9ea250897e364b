"""A corpus whose labels are arbitrary for each location, and a system that memorises locations.

Any score above chance on it is a leak.
"""

from helpers.audio import make_location_noise, write_audio
from helpers.cli import run_cli
from helpers.project import run_stages, set_params

SCENES = ("bus", "park", "tram")
CHANCE = 1 / len(SCENES)
LOCATION_PATTERN = r"^(site\d+)x"
SYSTEM = "nearest"
FEATURE_MODULE = """
import numpy as np


def compute_bands(waveform, sample_rate):
    power = np.abs(np.fft.rfft(waveform)[:4000]) ** 2
    return np.log(power.reshape(20, -1).mean(axis=1))
"""


def write_sites(directory, sites, clips, *, scenes=SCENES, suffix=".wav"):
    """Write `<scene>/site<site>x<clip>`. A site has its own spectrum, and a scene by its number."""
    for site in sites:
        for clip in clips:
            path = directory / scenes[site % len(scenes)] / f"site{site}x{clip}{suffix}"
            write_audio(path, make_location_noise(site, clip))
    return directory


def parse_site(filename):
    return int(filename.rpartition("site")[2].partition("x")[0])


def select_nearest_neighbour(root):
    (root / "lab.py").write_text(FEATURE_MODULE)
    system = {
        "input": "lab.compute_bands",
        "classifier": "sklearn.neighbors.KNeighborsClassifier",
        "options": {"n_neighbors": 1},
    }
    set_params(root, {"own": {SYSTEM: system}, "logged_clips": 0})
    run_cli("systems", SYSTEM)


def train(root):
    """Run the stages. `compare` and `promote` log the run when they need it."""
    run_stages(root, stop_before="track")
