"""Provenance: what a model keeps of its training data, to recognise that data in a test set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np
from xxhash import xxh3_64_intdigest

from earmark.corpus.copies import BIN, FRAME, STRENGTH, near_copies
from earmark.corpus.findings import Findings
from earmark.corpus.read_options import ReadOptions
from earmark.corpus.similarity import estimate_shared_bandwidth, find_similar_files, stack_spectra

HASHES = "marks"  # The only array in a model of Earmark 0.2.0.
SPECTRUM_STEP_DB = 0.5
NO_SPECTRUM = -128  # for a silent file
STRENGTH_STEP = 8


class Cause(Enum):
    """Why a test file is not independent of the training data."""

    LOCATION = auto()  # It names a training location.
    DUPLICATE = auto()  # It holds training audio, exactly or nearly.
    SIMILAR = auto()  # Names cannot tell, and it sounds like the location of a training file.


@dataclass(frozen=True)
class Dependence:
    cause: Cause
    training_index: int | None = None  # of the file that it duplicates, if that is known


@dataclass(frozen=True)
class Provenance:
    """`peaks`, `spectra`, `scenes` and `is_named` have one entry for each training file."""

    hashes: frozenset[int] = frozenset()  # of the location names and of the exact audio
    peaks: Sequence[np.ndarray] = ()
    spectra: np.ndarray = field(default_factory=lambda: stack_spectra([]))
    scenes: Sequence[str] = ()
    is_named: Sequence[bool] = ()  # whether the file has a declared location
    read_options: ReadOptions = field(default_factory=ReadOptions)
    renamed_scenes: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_findings(cls, found: Findings) -> Provenance:
        """`found` must have been examined with `listen`."""
        recordings = found.corpus.recordings
        hashes = {_hash_audio(digest) for digest in found.digests.values() if digest}
        hashes |= {_hash_location(name) for r in recordings for name in r.location_names}
        return cls(
            hashes=frozenset(hashes),
            peaks=_list_peaks(found),
            spectra=stack_spectra(list(found.facts.values())),
            scenes=[recording.scene for recording in recordings],
            is_named=[bool(recording.identifier) for recording in recordings],
            read_options=found.corpus.read_options,
            renamed_scenes=found.corpus.renamed_scenes,
        )

    def with_fingerprints_from(self, corpus: Findings) -> Provenance:
        """Complete an older model's hashes with the files of `corpus` that it was trained on."""
        unseen = [
            f for f, digest in corpus.digests.items() if _hash_audio(digest) not in self.hashes
        ]
        training = Findings(corpus.corpus, corpus.facts)
        training.leave_out(unseen)
        return replace(Provenance.from_findings(training), hashes=self.hashes)

    def find_dependent_files(self, test: Findings) -> dict[str, Dependence]:
        """Return the files of `test` that are not independent of this training data.

        `test` must have been examined with `listen`. A file gets its strongest cause.
        """
        recordings = test.corpus.recordings
        dependent = dict.fromkeys(self._find_similar(test), Dependence(Cause.SIMILAR))
        for recording in recordings:
            if any(_hash_location(name) in self.hashes for name in recording.location_names):
                dependent[recording.filename] = Dependence(Cause.LOCATION)
            digest = test.facts[recording.filename].digest
            if digest and _hash_audio(digest) in self.hashes:
                dependent[recording.filename] = Dependence(Cause.DUPLICATE)
        if self.peaks and recordings:
            # Each group of duplicates has the index of its first file, and training files lead.
            groups = near_copies([*self.peaks, *_list_peaks(test)])[len(self.peaks) :]
            for recording, first_index in zip(recordings, groups.tolist(), strict=True):
                if first_index < len(self.peaks):
                    dependent[recording.filename] = Dependence(Cause.DUPLICATE, first_index)
        return dict(sorted(dependent.items()))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return arrays that compress to about 1 kB for each 10 s of audio."""
        peaks = np.concatenate(self.peaks)
        levels = np.clip(np.rint(self.spectra / SPECTRUM_STEP_DB), -127, 127)
        return {
            HASHES: np.array(sorted(self.hashes), np.uint64),
            "peak_counts": np.array([len(file_peaks) for file_peaks in self.peaks], np.int32),
            "peak_frame_steps": np.diff(peaks[:, FRAME], prepend=0).astype(np.int32),
            "peak_bins": peaks[:, BIN].astype(np.uint8),
            "peak_strengths": np.minimum(peaks[:, STRENGTH] // STRENGTH_STEP, 255).astype(np.uint8),
            "spectra": np.nan_to_num(levels, nan=NO_SPECTRUM).astype(np.int8),
            "scenes": np.array(self.scenes),
            "is_named": np.array(self.is_named),
            "read_options": np.array(self.read_options.model_dump_json()),
            "renamed_scenes": np.array(sorted(self.renamed_scenes.items()), str),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Provenance:
        hashes = frozenset(arrays[HASHES].tolist())
        if arrays.keys() == {HASHES}:
            return cls(hashes)
        peaks = np.empty((len(arrays["peak_bins"]), 3), np.int32)
        peaks[:, FRAME] = np.cumsum(arrays["peak_frame_steps"])
        peaks[:, BIN] = arrays["peak_bins"]
        peaks[:, STRENGTH] = arrays["peak_strengths"].astype(np.int32) * STRENGTH_STEP
        levels = arrays["spectra"]
        spectra = np.where(levels == NO_SPECTRUM, np.nan, levels * SPECTRUM_STEP_DB)
        return cls(
            hashes=hashes,
            peaks=np.split(peaks, np.cumsum(arrays["peak_counts"])[:-1]),
            spectra=spectra.astype(np.float32),
            scenes=arrays["scenes"].tolist(),
            is_named=arrays["is_named"].tolist(),
            read_options=ReadOptions.model_validate_json(str(arrays["read_options"])),
            renamed_scenes=dict(arrays["renamed_scenes"].tolist()),
        )

    def _find_similar(self, test: Findings) -> list[str]:
        """Where both files name their locations, the names decide and similarity does not."""
        recordings = test.corpus.recordings
        is_test_named = np.array([bool(recording.identifier) for recording in recordings])
        if not self.scenes or not recordings or (all(self.is_named) and is_test_named.all()):
            return []
        matches = find_similar_files(
            reference_spectra=self.spectra,
            reference_scenes=np.array(self.scenes),
            query_spectra=stack_spectra(list(test.facts.values())),
            query_scenes=np.array([recording.scene for recording in recordings]),
            bandwidth_hz=estimate_shared_bandwidth(list(test.facts.values())),
        )
        return [
            recordings[test_index].filename
            for test_index, training_index in matches.items()
            if not (is_test_named[test_index] and self.is_named[training_index])
        ]


def _list_peaks(found: Findings) -> list[np.ndarray]:
    return [facts.imprint.peaks for facts in found.facts.values() if facts.imprint]


def _hash_audio(digest: str) -> int:
    return xxh3_64_intdigest(f"audio {digest.casefold()}".encode())


def _hash_location(name: str) -> int:
    return xxh3_64_intdigest(f"place {name.casefold()}".encode())
