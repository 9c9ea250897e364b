"""A weighted sum of other systems' logits, which ranks scenes as that of log probabilities."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from earmark.learners.learner import MAIN, Scores
from earmark.settings import Params, Section
from earmark.systems.system import DESCRIBED, Member, System


def fused(
    name: str,
    title: str,
    summary: str,
    sections: Sequence[Section[Any]],
    parts: Mapping[str, System],
    weights: Callable[[Params], Mapping[str, float]],
) -> System:
    """A part's only member takes the part's label as its name. Several follow it after a dot."""

    def members(params: Params, scenes: int) -> dict[str, Member]:
        found = {}
        for label, part in parts.items():
            for inner, member in (own := part.members(params, scenes)).items():
                outer = label if len(own) == 1 and not part.parts else f"{label}.{inner}"
                found[outer] = replace(member, lender=member.lender or (part.name, inner))
        return found

    def combine(params: Params, scores: Mapping[str, Scores]) -> Scores:
        each = {}
        for label, part in parts.items():
            own = {k.partition(".")[2]: v for k, v in scores.items() if k.split(".")[0] == label}
            each[label] = part.combine(params, own)[MAIN]
        return each | {MAIN: np.sum([w * each[k] for k, w in weights(params).items()], axis=0)}

    def described(key: str) -> str | None:
        texts = (text for part in parts.values() for text in [part.description.get(key)] if text)
        return ", ".join(dict.fromkeys(texts)) or None

    leaves = {each.name: each for part in parts.values() for each in part.parts or [part]}
    return System(
        *(name, title, summary),
        sections=[*sections, *(section for part in parts.values() for section in part.sections)],
        inputs=list({i.name: i for part in parts.values() for i in part.inputs}.values()),
        members=members,
        combine=combine,
        description={key: described(key) for key in DESCRIBED}
        | {"decision_making": "weighted sum of log probabilities"},
        min_scenes=max(part.min_scenes for part in parts.values()),
        parts=list(leaves.values()),
        user_modules=[file for part in parts.values() for file in part.user_modules],
    )
