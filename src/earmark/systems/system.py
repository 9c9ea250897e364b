"""What a system is: members that are fitted one by one, and a rule that combines their scores."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from earmark.inputs.input import Input, extracted, with_sources
from earmark.learners.learner import Learner, Scores
from earmark.settings import Params, Section, Settings

DESCRIBED = "acoustic_features", "data_augmentation", "machine_learning_method", "decision_making"


@dataclass(frozen=True)
class Member:
    input: Input
    learner: Learner
    lender: tuple[str, str] | None = None  # the system that fits it, and its name there


def only_member(params: Params, scores: Mapping[str, Scores]) -> Scores:
    [alone] = scores.values()
    return alone


@dataclass(frozen=True)
class System:
    name: str
    title: str
    summary: str
    sections: Sequence[Section[Settings]]
    inputs: Sequence[Input]
    members: Callable[[Params, int], Mapping[str, Member]]  # for a number of scenes
    description: Mapping[str, Any]  # in the terms of a submission's meta.yaml
    combine: Callable[[Params, Mapping[str, Scores]], Scores] = only_member
    min_scenes: int = 2
    bare_sections: int = 1  # how many of the first give a run's params with no prefix
    parts: Sequence[System] = ()  # the systems whose members it fuses
    lenders: Sequence[System] = ()  # those of them that are trained as it needs them
    declared_in: Sequence[Path] = ()  # a file that only puts its parts together
    user_modules: Sequence[Path] = ()
    shaped: Callable[[Mapping[str, Any]], System] | None = None  # by its block of the params

    @property
    def all_sections(self) -> list[Section[Settings]]:
        """Every section that shapes it, from its own back to its features'."""
        inputs = [each.section for each in with_sources(self.inputs)[::-1] if each.section]
        return list({section.name: section for section in [*self.sections, *inputs]}.values())

    def outside_data(self, params: Params) -> list[str]:
        return [name for reads in extracted(self.inputs) for name in reads.outside_data(params)]

    @property
    def code(self) -> list[Path]:
        """The files that define it. What they import shapes it too."""
        parts: list[Any] = [self.members, self.combine, *(s.kind for s in self.sections)]
        files = [*self.declared_in, *(Path(inspect.getfile(part)) for part in parts)]
        return [*files, *self.user_modules, *(f for part in self.parts for f in part.code)]


def augmented(system: System) -> System:
    """The same, trained on degraded copies too."""

    def members(params: Params, scenes: int) -> dict[str, Member]:
        plain = system.members(params, scenes)
        return {name: replace(m, input=m.input.with_copies()) for name, m in plain.items()}

    inputs = {each.name: each for each in (reads.with_copies() for reads in system.inputs)}
    kinds = filter(None, [system.description["data_augmentation"], "simulated devices and noise"])
    description = {**system.description, "data_augmentation": ", ".join(kinds)}
    return replace(system, inputs=list(inputs.values()), members=members, description=description)


def single(
    name: str, title: str, summary: str, section: Section[Any], reads: Input, **description: Any
) -> System:
    """A system of one learner, whose settings are `section`."""
    return System(
        *(name, title, summary, [section], [reads]),
        members=lambda params, _: {"network": Member(reads, section.read(params))},
        description=dict.fromkeys(DESCRIBED) | description,
        declared_in=[Path(sys._getframe(1).f_code.co_filename)],
    )
