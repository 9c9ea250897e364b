"""The kernel-dropout CNN of the 2018 report."""

from typing import TYPE_CHECKING

from earmark.inputs.logmel import logmel_input
from earmark.learners.epochs import Epochs
from earmark.learners.examples import Examples
from earmark.learners.learner import Arrays, Job
from earmark.learners.network import NetworkLearner
from earmark.settings import Count, Positive, Rate, Section, Weight
from earmark.systems.system import single

if TYPE_CHECKING:
    from earmark.learners.networks.training import Network, Optimizer


class DropoutCnn(NetworkLearner):
    width: Positive
    kernel_dropout: Rate
    dropout: Rate
    l2: Weight
    squared_error_weight: Weight
    momentum: Rate
    decay_every: Count

    def build(self, shape: tuple[int, ...], classes: int) -> Network:
        from earmark.learners.networks.spectrogram import dropout_cnn

        sizes = self.model_dump(include={"width", "kernel_dropout", "dropout", "l2"})
        return dropout_cnn(shape, classes, **sizes)

    def optimizer(self, epochs: Epochs) -> Optimizer:
        from earmark.learners.networks.training import stepped_sgd

        return stepped_sgd(
            epochs, self.learning_rate, momentum=self.momentum, every=self.decay_every
        )

    def fit(self, examples: Examples, job: Job) -> Arrays:
        from earmark.learners.networks.spectrogram import cross_entropy_and_squared_error

        loss = cross_entropy_and_squared_error(self.squared_error_weight)
        return self.train(examples, job, loss=loss)


LOGMEL = logmel_input(
    "logmel",
    """
logmel:  # frames are two hops long
  fast:
    bands: 100
    hop_seconds: 0.05
  paper:
    bands: 250
    hop_seconds: 0.04
""",
)
DROPCNN_SETTINGS = Section(
    "dropcnn",
    DropoutCnn,
    """
dropcnn:
  kernel_dropout: 0.1
  dropout: 0.5
  l2: 0.0005
  squared_error_weight: 1.0
  learning_rate: 0.0125
  momentum: 0.9
  batch_size: 16
  fast:
    width: 0.125  # times the filters of the report's Table 1
    epochs: 30
    decay_every: 24  # epochs, after which the learning rate is divided by 10
  paper:
    width: 1.0
    epochs: 200
    decay_every: 80
""",
)

DROPCNN = single(
    *("dropcnn", "DropCNN", "2018: log-mel CNN with dropout on its kernel weights"),
    *(DROPCNN_SETTINGS, LOGMEL),
    acoustic_features="log-mel energies",
    machine_learning_method="CNN",
)
