"""Every system, by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from earmark.errors import ParamsError, UnknownSystemError
from earmark.inputs.copies import AUGMENTATION
from earmark.inputs.input import with_sources
from earmark.settings import OWN, Section
from earmark.systems import baselines, dropcnn, ensembles, fusion, glte_cnn, kernels
from earmark.systems.own import KINDS, check_names, find_kind, own_system
from earmark.systems.storage import USER_CODE, read_manifest
from earmark.systems.system import System, augmented

DEFAULT_SYSTEMS = glte_cnn.CNN, glte_cnn.ACNN, glte_cnn.CNN_PLUS, glte_cnn.ACNN_PLUS
SYSTEMS = {
    system.name: system
    for system in (
        *DEFAULT_SYSTEMS,
        *(dropcnn.DROPCNN, ensembles.DROPCNN_ENSEMBLE, ensembles.DROPCNN_PARTIAL),
        *(baselines.BASELINE_2017, baselines.BASELINE_2018),
        *(kernels.MODULATION, kernels.TEXTURES, fusion.FUSION),
        *(kernels.EMBEDDING, fusion.PRETRAINED),
    )
}
INPUTS = {each.name: each for system in SYSTEMS.values() for each in with_sources(system.inputs)}
SECTIONS = {s.name: s for system in SYSTEMS.values() for s in augmented(system).all_sections}


@dataclass(frozen=True)
class Systems:
    """The built-in systems and a user's own, as some params have them.

    `blocks` are by their sections' names, and the user's modules lie in `folder`.
    """

    blocks: Mapping[str, Any] = field(default_factory=dict)
    folder: Path = Path()

    @property
    def own(self) -> dict[str, Any]:
        start = f"{OWN}."
        return {k.removeprefix(start): v for k, v in self.blocks.items() if k.startswith(start)}

    @property
    def names(self) -> list[str]:
        return [*SYSTEMS, *self.own]

    def get_section(self, name: str) -> Section[Any]:
        """Return the section that validates the block `name`."""
        return SECTIONS.get(name) or Section(name, KINDS[find_kind(name, self.blocks[name])])

    def find(self, name: str, within: tuple[str, ...] = ()) -> System:
        system = self._plain(name, within)
        block = self.blocks.get(system.sections[0].name)
        if isinstance(block, dict):
            system = system.shaped(block) if system.shaped else system
            system = augmented(system) if block.get("augment") is True else system
        inputs = {each.name for each in system.inputs}
        parts = [self.find(part.name) for part in system.parts]
        return replace(system, lenders=[p for p in parts if {i.name for i in p.inputs} <= inputs])

    def _plain(self, name: str, within: tuple[str, ...]) -> System:
        if name in within:
            raise ParamsError(f"own.{name} fuses itself: {' to '.join([*within, name])}.")
        if name in self.own:
            check_names(list(self.own), taken=SYSTEMS)
            return own_system(
                name, self.own[name], self.folder, INPUTS, lambda n: self.find(n, (*within, name))
            )
        if name not in SYSTEMS:
            raise UnknownSystemError(
                f"There is no system '{name}'. Choose from {', '.join(self.names)}."
            )
        return SYSTEMS[name]


def stored_system(model: Path) -> System:
    """The system of the model in a folder."""
    manifest = read_manifest(model)
    blocks = manifest["params"]
    if AUGMENTATION.name not in blocks:
        # 0.2.0 stored `augment: true` from a profile's block, but trained without it.
        blocks = {
            name: block | {"augment": False} if "augment" in block else block
            for name, block in blocks.items()
        }
    return Systems(blocks, model.resolve() / USER_CODE).find(manifest["system"])
