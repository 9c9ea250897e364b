"""The four systems of the 2017 report: a network on GLTE images, then a linear SVM."""

from earmark.inputs.views import GLTE_PLUS_VIEWS, GLTE_VIEWS
from earmark.learners.pooling.learner import AttentiveCnn, Cnn, PoolingNetwork
from earmark.settings import Section
from earmark.systems.system import System, single

CNN_SETTINGS = Section(
    "cnn",
    Cnn,
    """
cnn:  # and cnn_plus
  widths: [3, 5, 7]
  filters: 500
  dropout: 0.5
  l2: 0.001
  batch_size: 50
  svm_c: 0.1
  fast:
    epochs: 15
    learning_rate: 0.003
    cosine_decay: true
    column_share: 0.33  # the network reads so many of an image's main directions
    time_share: 0.5  # and learns from random stretches of this length
    epoch_segments: 200000  # an epoch of a larger corpus draws a part of it
  paper:
    epochs: 500
    learning_rate: 0.0001
    cosine_decay: false
    column_share: 1
    time_share: 1
    epoch_segments: null
""",
)
ACNN_SETTINGS = Section(
    "acnn",
    AttentiveCnn,
    """
acnn:  # and acnn_plus
  width: 5
  filters: 500
  attention_size: 40
  dropout: 0.2
  l2: 0.001
  batch_size: 50
  svm_c: 0.1
  fast:
    epochs: 12
    learning_rate: 0.004
    cosine_decay: true
    column_share: 0.33
    time_share: 0.5
    epoch_segments: 200000
  paper:
    epochs: 500
    learning_rate: 0.0001
    cosine_decay: false
    column_share: 1
    time_share: 1
    epoch_segments: null
""",
)


def _system(section: Section[PoolingNetwork], network: str, *, plus: bool) -> System:
    name, title, views = section.name, section.name.upper(), "cross-fitted GLTE views"
    if plus:
        name, title, views = f"{name}_plus", f"{title}+", f"{views}, one more for each fold"
    return single(
        *(name, title, f"2017: {network} and linear SVM on {views}", section),
        GLTE_PLUS_VIEWS if plus else GLTE_VIEWS,
        acoustic_features="generalized label tree embedding",
        data_augmentation=views,
        machine_learning_method=f"{network}, SVM",
    )


CNN = _system(CNN_SETTINGS, "1-max CNN", plus=False)
ACNN = _system(ACNN_SETTINGS, "attentive CNN", plus=False)
CNN_PLUS = _system(CNN_SETTINGS, "1-max CNN", plus=True)
ACNN_PLUS = _system(ACNN_SETTINGS, "attentive CNN", plus=True)
