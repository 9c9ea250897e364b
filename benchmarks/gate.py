"""How the gate judges small single splits of the demo: honest ones, and ones with a leak."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from ruamel.yaml import YAML

from benchmarks.timing import show
from earmark.audio.clips import ClipFormat, read_windows
from earmark.corpus.demo import SIZES, generate
from earmark.corpus.reading import Reading
from earmark.corpus.sources import read_source
from earmark.evaluation.gate import MARGIN
from earmark.glte.crossfit import BlindBags
from earmark.inputs.embedding import GLTE_SETTINGS, Channel, Embedder, GlteSettings
from earmark.inputs.segments import CHANNELS, SegmentFeatures

SIZE = replace(SIZES["tiny"], scenes=15, locations=12, clips=4)


def main(splits: int = 100) -> None:
    everything = _demo()
    glte = YAML(typ="safe").load(GLTE_SETTINGS.defaults)["glte"]
    fast, _ = glte.pop("fast"), glte.pop("paper")
    honest = GlteSettings(**glte, **fast)
    by_clip = honest.model_copy(update={"views": ["location", "clip"]})
    gaps = {
        "Honest": [_gap(everything, honest, seed) for seed in range(splits)],
        "Blocked by clip": [_gap(everything, by_clip, seed) for seed in range(splits // 5)],
    }
    with patch.object(BlindBags, "blind_probability", lambda _, f, *rest: f.probability(*rest)):
        gaps["In sample"] = [_gap(everything, honest, seed) for seed in range(splits // 5)]
    rows = [
        [name, len(each), sum(gap > MARGIN for gap in each), *100 * np.quantile(each, [0, 0.5, 1])]
        for name, each in gaps.items()
    ]
    show(["Views", "Splits", "Refused", "Least gap", "Median", "Greatest"], rows)


def _demo() -> Channel:
    form = ClipFormat(sample_rate=SIZE.rate, clip_seconds=SIZE.seconds)
    with TemporaryDirectory() as folder:
        files = read_source(generate(Path(folder), SIZE)["development"], Reading()).recordings
        clips = [next(read_windows(file.path, form)).waveform for file in files]
    features = [SegmentFeatures(noise_floor=0.01).extract(clip, SIZE.rate) for clip in clips]
    columns = ([file.scene for file in files], [file.location for file in files])
    return Channel(np.array(features), *map(np.array, columns))


def _gap(demo: Channel, settings: GlteSettings, seed: int) -> float:
    """On 2 to 6 scenes that have 3 to 6 locations each, one of which is kept for testing."""
    rng, trained = np.random.default_rng(seed), []
    for scene in rng.choice(np.unique(demo.labels), rng.integers(2, 7), replace=False):
        own = np.unique(demo.locations[demo.labels == scene])
        trained += rng.choice(own, rng.integers(3, 7) - 1, replace=False).tolist()
    rows = np.isin(demo.locations, trained)
    labels = np.unique(demo.labels[rows], return_inverse=True)[1]
    transformers, views, audits = {}, [], []
    for number, (name, columns) in enumerate(CHANNELS.items()):
        channel = Channel(demo.features[rows][None, ..., columns], labels, demo.locations[rows])
        transformers[name], own_views = channel.fit(settings, 100 * seed + number, 1)
        views.append(own_views)
        audits.append(channel.audit(transformers[name], 100 * seed + 50 + number))
    embedder = Embedder({name: glte.fitted() for name, glte in transformers.items()})
    best = max(embedder.agreement(view, labels) for view in np.concatenate(views, axis=-1))
    return best - embedder.agreement(np.concatenate(audits, axis=-1), labels)
