"""Published development accuracies on the official sets, from the two reports."""

from dataclasses import dataclass

from earmark.evaluation.record import Corpus


@dataclass(frozen=True)
class Published:
    title: str
    accuracy: float  # in percent
    scene_accuracy: tuple[float, ...] = ()  # in the scenes' alphabetical order


# fmt: off
_PHAN_2017 = [
    Published("CNN", 83.8, (82.7, 96.7, 68.9, 93.3, 91.0, 94.1, 82.4, 76.1, 72.8, 89.9, 99.7, 76.3, 80.8, 68.5, 84.2)),  # noqa: E501
    Published("ACNN", 82.3, (81.4, 95.1, 64.4, 91.0, 88.8, 94.1, 84.6, 75.2, 73.7, 87.9, 99.4, 70.8, 78.5, 67.1, 82.8)),  # noqa: E501
    Published("Baseline 2017", 74.8, (75.3, 71.8, 57.7, 97.1, 90.7, 79.5, 58.7, 68.6, 57.1, 91.7, 99.7, 70.2, 64.1, 58.0, 81.7)),  # noqa: E501
]
# fmt: on
_LEE_2018 = [Published("DropCNN", 72.4), Published("Baseline 2018", 59.7)]

# An official set is known by its clips, scenes, folds and one of its labels.
_OFFICIAL = {
    (4680, 15, 4, "cafe/restaurant"): _PHAN_2017,
    (8640, 10, 1, "metro"): _LEE_2018,
}


def published_for(corpus: Corpus) -> list[Published]:
    for (*sizes, label), figures in _OFFICIAL.items():
        is_alike = sizes == [corpus.clips, len(corpus.scenes), len(corpus.folds)]
        if is_alike and label in corpus.scenes and not corpus.is_synthetic:
            return figures
    return []
