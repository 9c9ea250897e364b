from collections import Counter

import pytest

from earmark.inputs.input import Extracted


@pytest.fixture
def extraction_counts(monkeypatch):
    """The number of clips for which each feature has been computed, by the feature's name."""
    counts = Counter()
    original_extract = Extracted.extract

    def count_and_extract(feature, waveforms, params):
        counts[feature.name] += len(waveforms)
        return original_extract(feature, waveforms, params)

    monkeypatch.setattr(Extracted, "extract", count_and_extract)
    return counts
