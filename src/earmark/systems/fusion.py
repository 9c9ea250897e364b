"""Fixed-weight fusions of systems that hear a clip in different ways."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from earmark.settings import Params, Positive, Section, SystemSettings, Weight
from earmark.systems.fuse import fused
from earmark.systems.glte_cnn import CNN
from earmark.systems.kernels import EMBEDDING, MODULATION, TEXTURES
from earmark.systems.system import System

PARTS = {"modulation": MODULATION, "texture": TEXTURES, "glte": CNN, "embedding": EMBEDDING}


class FusionSettings(SystemSettings):
    """The weights are set in advance: any fitted on other folds would have seen this one."""

    modulation_weight: Positive
    texture_weight: Weight = 0
    glte_weight: Weight = 0


class PretrainedSettings(FusionSettings):
    embedding_weight: Positive


def _fusion(title: str, summary: str, section: Section[FusionSettings], *usual: str) -> System:
    def of_parts(*labels: str) -> System:
        def weights(params: Params) -> dict[str, float]:
            return {label: getattr(section.read(params), f"{label}_weight") for label in labels}

        parts = {label: PARTS[label] for label in labels}
        system = fused(section.name, title, summary, [section], parts, weights)
        return replace(system, bare_sections=2, shaped=shaped)

    def shaped(block: Mapping[str, Any]) -> System:
        """A part with no weight is not trained."""
        weighed = [part for part in PARTS if block.get(f"{part}_weight")]
        return of_parts(*weighed or usual)

    return of_parts(*usual)


FUSION = _fusion(
    *("Fusion", "Kernel models on modulations and textures: the best with no outside data"),
    Section(
        "fusion",
        FusionSettings,
        """
fusion:  # of the systems modulation, texture and cnn.
  augment: true
  modulation_weight: 0.6
  texture_weight: 0.6
  glte_weight: 0  # after a change to or from 0, run `earmark systems NAME...`
""",
    ),
    *("modulation", "texture"),
)
PRETRAINED = _fusion(
    *("Pretrained", "Fusion with a pretrained encoder: the most accurate"),
    Section(
        "pretrained",
        PretrainedSettings,
        """
pretrained:  # a fusion of the systems modulation, texture and embedding
  augment: true
  modulation_weight: 0.35
  texture_weight: 0.35
  embedding_weight: 0.6
""",
    ),
    *("modulation", "texture", "embedding"),
)
