"""Choose the clip format that suits a corpus, and in which no scene shows by its files' form."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median_low, mode

import numpy as np
from scipy.special import chdtrc

from earmark.audio.clips import MAX_RATE, MIN_CLIP_SECONDS, MIN_RATE, ClipFormat
from earmark.corpus.blocks import numbered
from earmark.corpus.findings import Findings

LONGEST_UNCUT_SECONDS, CUT_SECONDS = 30.0, 10.0
HIGHEST_USUAL_RATE = 48_000
MIN_ULTRASONIC_FRACTION = 0.1
CLEAN_SHARE = 0.9  # of a band, below where resamplers and codecs begin to fade


def usual_format(found: Findings) -> ClipFormat:
    """The commonest rate and the median length, or less where only that is shared by the scenes."""
    if not (facts := found.facts.values()):
        return ClipFormat(sample_rate=MIN_RATE, clip_seconds=1)
    rate = mode(sorted((fact.rate for fact in facts), reverse=True))
    rate = min(rate, MAX_RATE if _has_ultrasound(found) else HIGHEST_USUAL_RATE)
    seconds = round(median_low(fact.seconds for fact in facts), 1)
    seconds = max(seconds, 1.0) if seconds <= LONGEST_UNCUT_SECONDS else CUT_SECONDS
    return _shared(found, rate, seconds)


def evened(form: ClipFormat, before: Findings, after: Findings) -> ClipFormat:
    """A corpus's format, cut down as far as added files call for. What a user overrode stays."""
    old, new = (_shared(found, form.sample_rate, form.clip_seconds) for found in (before, after))
    overridden = {key: getattr(form, key) for key, value in old if value != getattr(form, key)}
    return new.model_copy(update=overridden)


def _has_ultrasound(found: Findings) -> bool:
    """Return whether a quarter of some scene's files would lose much power at the usual rate."""
    fractions_by_scene = defaultdict(list)
    for recording in found.corpus.recordings:
        imprint = found.facts[recording.filename].imprint
        fractions_by_scene[recording.scene].append(imprint.ultrasonic_fraction if imprint else 0)
    quartiles = [np.quantile(values, 0.75) for values in fractions_by_scene.values()]
    return bool(max(quartiles) > MIN_ULTRASONIC_FRACTION)


def _shared(found: Findings, rate: int, seconds: float) -> ClipFormat:
    if (band := _shared_band(found)) and band * CLEAN_SHARE < rate / 2:
        rate = int(2 * band * CLEAN_SHARE) // 1000 * 1000
    if (length := _shared_length(found)) and length < 0.98 * seconds:
        seconds = max(np.floor(length * 10 + 1e-6) / 10, MIN_CLIP_SECONDS)
    return ClipFormat(sample_rate=max(rate, MIN_RATE), clip_seconds=seconds)


def format_notes(found: Findings, form: ClipFormat) -> Iterator[str]:
    yield f"Clips are {form.clip_seconds:g} s at {form.sample_rate} Hz."
    if _has_ultrasound(found):
        effect = "keeps" if form.sample_rate > HIGHEST_USUAL_RATE else "loses"
        yield f"Much of the sound is ultrasonic, and that rate {effect} it."
    if band := _shared_band(found):
        yield f"Some scenes' files stop at {band / 1000:.1f} kHz, and others' do not. " + (
            "Models hear only the band that all share; --sample-rate overrides that."
            if form.sample_rate <= 2 * band
            else "At this rate, a model can tell them apart by that alone."
        )
    if (length := _shared_length(found)) and length < 1.2 * form.clip_seconds:
        yield f"Some scenes' files are about {length:.1f} s long, and others' are longer. " + (
            "Clips are no longer than that; --clip-seconds overrides it."
            if form.clip_seconds <= 1.02 * length
            else "A model may hear that they are repeated."
        )


def _shared_band(found: Findings) -> float | None:
    return _limit_of_some_scenes(found, [fact.band for fact in found.facts.values()], 0.25)


def _shared_length(found: Findings) -> float | None:
    return _limit_of_some_scenes(found, [fact.seconds for fact in found.facts.values()], 0.5)


def _limit_of_some_scenes(found: Findings, each: list[float], share: float) -> float | None:
    """The lowest value that `share` of some scene's files stay within, if that follows the label.

    It does if that is more than chance, and another scene has far fewer such files.
    """
    values, labels = np.array(each), numbered(np.array([r.scene for r in found.corpus.recordings]))
    sizes = np.bincount(labels)
    limits = {np.quantile(values[labels == s], share, method="lower") for s in range(len(sizes))}
    for limit in sorted(limits):
        within = values <= 1.05 * limit
        shares, overall = np.bincount(labels, within) / sizes, within.mean()
        if np.ptp(shares) >= share:
            surprise = sizes @ np.square(shares - overall) / (overall * (1 - overall))
            if chdtrc(len(sizes) - 1, surprise) < 0.02:
                return float(limit)
    return None
