"""The systems that are a kernel model on one vector for each clip."""

from earmark.inputs.encoder import ENCODER
from earmark.inputs.modulation import MODULATIONS
from earmark.inputs.texture import TEXTURE
from earmark.learners.kernel import KernelRidge
from earmark.settings import Section
from earmark.systems.system import single

BLOCK = """
{}:
  augment: true
  shrinkage: {}  # less suppresses more of what varies within a scene
  ridge: 0.1
  max_landmarks: 4000  # training clips that the kernel model keeps
"""
METHOD = "kernel ridge regression"

MODULATION_SETTINGS = Section(
    "modulation", KernelRidge, BLOCK.format("modulation", 3.0), moved_from="fusion"
)
MODULATION = single(
    *("modulation", "Modulation", "A kernel model on modulations: the quickest to train"),
    *(MODULATION_SETTINGS, MODULATIONS),
    acoustic_features="spectro-temporal modulation",
    machine_learning_method=METHOD,
)
TEXTURES = single(
    *("texture", "Texture", "A kernel model on onsets, pitch and random patterns"),
    *(Section("texture", KernelRidge, BLOCK.format("texture", 4.0)), TEXTURE),
    acoustic_features="texture statistics",
    machine_learning_method=METHOD,
)
EMBEDDING = single(
    *("embedding", "Embedding", "A kernel model on a pretrained encoder"),
    *(Section("embedding", KernelRidge, BLOCK.format("embedding", 3.0)), ENCODER),
    acoustic_features="pretrained embeddings",
    machine_learning_method=METHOD,
)
