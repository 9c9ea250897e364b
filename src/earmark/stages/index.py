"""Check the development set, and list its clips and splits for the stages that follow."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from earmark.audio.band import band_of, coarse_spectrum
from earmark.audio.clips import ClipFormat, read_windows
from earmark.corpus.check import check_stored, refuse
from earmark.corpus.findings import examine_set
from earmark.corpus.folds import linked_locations
from earmark.corpus.marks import Provenance
from earmark.corpus.reading import Reading
from earmark.corpus.recordings import DROPPED, MAX_CLIPS, Recording, RecordingSet, refuse_past
from earmark.corpus.shortcuts import find_shortcut
from earmark.corpus.sources import read_source
from earmark.corpus.summary import summarise
from earmark.files import write_arrays, write_json
from earmark.project.index import Index
from earmark.project.layout import FULL, Project
from earmark.project.params import read_params
from earmark.project.versioning import dvc_hash


@dataclass(frozen=True)
class Clip:
    """A dropped clip has a row too, because it is still scored against its imported label."""

    name: str
    recording: Recording
    location: str
    scene: str
    is_dropped: bool


def index(project: Project) -> None:
    clip_format = read_params(project).general.data
    found = check_stored(read_source(project.development, Reading()), listen=True)
    refuse(found.problems)
    print(summarise(found, clip_format))

    facts = dict(found.facts)
    if found.corpus.withheld:
        withheld = examine_set(found.corpus.withheld, listen=False)
        refuse(withheld.problems)
        facts |= withheld.facts
    corpus = found.corpus.with_withheld()
    clip_counts = {
        recording.filename: clip_format.count_clips(facts[recording.filename].seconds)
        for recording in corpus.recordings
    }
    refuse_past(MAX_CLIPS, sum(clip_counts.values()), "clips")
    clips = _list_clips(corpus, found.digests, clip_counts, clip_format)

    shortcut = find_shortcut(found, clip_format)
    result = Index(
        corpus_hash=dvc_hash(project, project.development),
        is_synthetic=corpus.is_synthetic,
        has_locations=found.corpus.has_locations,
        has_inferred_locations=found.corpus.has_inferred_locations,
        shortcut_accuracy=shortcut.accuracy,
        shortcuts=shortcut.properties,
        has_silence=not all(found.digests.values()),
        band=_estimate_median_bandwidth(found.corpus.recordings, clip_format),
        files=clip_counts,
        clips={
            "filename": [clip.name for clip in clips],
            "scene": [clip.scene for clip in clips],
            "location": [clip.location for clip in clips],
            "device": [clip.recording.device for clip in clips],
        },
        splits=_list_splits(corpus, clips),
        imported_scenes=[clip.recording.imported_scene or clip.recording.scene for clip in clips],
        deleted_file_count=len(corpus.dropped.keys() - clip_counts.keys()),
    )
    write_json(project.index, asdict(result))
    write_arrays(project.provenance, Provenance.from_findings(found).to_arrays(), compress=True)


def _list_clips(
    corpus: RecordingSet,
    digests: Mapping[str, str],
    clip_counts: Mapping[str, int],
    clip_format: ClipFormat,
) -> list[Clip]:
    # Locations that hold the same audio count as one, under the first one's name.
    location_names: dict[int, str] = {}
    groups = linked_locations(corpus.recordings, digests)
    clips = []
    for recording, group in zip(corpus.recordings, groups, strict=True):
        location = location_names.setdefault(group, recording.location)
        clip_count = clip_counts[recording.filename]
        for clip_index in range(clip_count):
            start = clip_index * clip_format.clip_seconds
            name = f"{recording.filename}#t={start:g}" if clip_count > 1 else recording.filename
            scene = recording.scene_at(start + clip_format.clip_seconds / 2)
            is_dropped = scene == DROPPED or recording.filename in corpus.dropped
            clips.append(Clip(name, recording, location, scene or recording.scene, is_dropped))
    return clips


def _list_splits(corpus: RecordingSet, clips: Sequence[Clip]) -> dict[str, dict[str, list[int]]]:
    """Return the clip indices of each subset of each split. Empty subsets may be missing."""
    splits: dict[str, dict[str, list[int]]] = defaultdict(lambda: {"train": [], "test": []})
    for name, split in corpus.folds.items():
        for clip_index, clip in enumerate(clips):
            if clip.recording.filename in split.test:
                subset = "dropped" if clip.is_dropped else "test"
                splits[name].setdefault(subset, []).append(clip_index)
            elif clip.recording.filename in split.train and not clip.is_dropped:
                splits[name]["train"].append(clip_index)
    splits[FULL]["train"] = [index for index, clip in enumerate(clips) if not clip.is_dropped]
    return dict(splits)


def _estimate_median_bandwidth(recordings: Sequence[Recording], clip_format: ClipFormat) -> float:
    sample = recordings[:: len(recordings) // 32 + 1]
    windows = (next(read_windows(recording.path, clip_format)) for recording in sample)
    bandwidths = [band_of(coarse_spectrum(w.waveform), clip_format.sample_rate) for w in windows]
    return float(np.median(bandwidths))
