"""No random sequence of commands leaks a location or reports a score above chance.

A new command that changes the corpus or reports a score gets a rule here.
"""

import json
import os
import shutil
from itertools import count

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from scipy.stats import binom

from earmark.errors import CorpusError, RunNotFoundError
from earmark.evaluation.scores import Predictions
from earmark.files import read_json
from helpers import meaningless
from helpers.cli import read_comparisons, run_cli
from helpers.meaningless import CHANCE, LOCATION_PATTERN, SYSTEM, parse_site, write_sites
from helpers.project import read_stored_corpus, write_decisions

INITIAL_SITE_COUNT = 24
UPPER_TAIL = 0.025  # of a 95% interval


class CommandSequence(RuleBasedStateMachine):
    """`intervals_above_chance` collects one flag for each distinct interval that is reported."""

    def __init__(self, template, directory, intervals_above_chance):
        super().__init__()
        self.directory = directory
        self.root = shutil.copytree(template, directory / "project", symlinks=True)
        self.intervals_above_chance = intervals_above_chance
        self.numbers = count(1)
        self.sites = []
        self.promoted_sites = set()
        self.is_trained = False
        os.chdir(self.root)
        meaningless.select_nearest_neighbour(self.root)

    def write_source(self, sites, clip_count, suffix=".wav"):
        number = next(self.numbers)
        clips = range(10 * number, 10 * number + clip_count)
        return write_sites(self.directory / f"source{number}", sites, clips, suffix=suffix)

    def create_sites(self, site_count):
        first = 3000 * int(self.directory.name) + 60 * next(self.numbers)
        return list(range(first, first + site_count))

    def record_interval(self, low, high):
        assert low < high
        self.intervals_above_chance[self.directory.name, low, high] = low > CHANCE

    @initialize(has_pattern=st.booleans())
    def start(self, has_pattern):
        self.use(has_pattern)
        self.train()
        self.promote()

    @rule(has_pattern=st.booleans())
    def use(self, has_pattern):
        self.sites = self.create_sites(INITIAL_SITE_COUNT)
        options = ("--location-pattern", LOCATION_PATTERN) if has_pattern else ()
        run_cli("data", "use", self.write_source(self.sites, clip_count=3), *options)
        self.is_trained = False

    @rule(known_count=st.sampled_from([12, 3, 0]), new_count=st.sampled_from([3, 6]))
    def add(self, known_count, new_count):
        new_sites = self.create_sites(new_count)
        run_cli(
            "data", "add", self.write_source(self.sites[:known_count] + new_sites, clip_count=2)
        )
        self.sites += new_sites
        self.is_trained = False

    @precondition(lambda self: self.is_trained)
    @rule(decision=st.sampled_from(["drop", "relabel"]), stride=st.sampled_from([2, 4]))
    def edit_mistakes(self, decision, stride):
        clips = Predictions.read(self.root / "results" / SYSTEM / "predictions.csv")
        wrong = clips.subset(~clips.correct)
        pairs = zip(wrong.filename, wrong.predicted, strict=True)
        rows = [f"{name},{scene},{decision}" for name, scene in pairs]
        try:
            run_cli("data", "relabel", write_decisions(self.root, *rows[::stride]))
        except CorpusError:  # The edit would leave a scene too few locations.
            return
        self.train()

    @precondition(lambda self: not self.is_trained)
    @rule()
    def train(self):
        meaningless.train(self.root)
        self.is_trained = True
        metrics = read_json(self.root / "results" / SYSTEM / "metrics.json")
        name = "imported_accuracy" if "imported_accuracy" in metrics else "accuracy"
        self.record_interval(metrics[f"{name}_low"], metrics[f"{name}_high"])

    @precondition(lambda self: self.is_trained)
    @rule()
    def promote(self):
        run_cli("promote", SYSTEM)
        recordings = read_stored_corpus(self.root).recordings
        self.promoted_sites = {parse_site(recording.filename) for recording in recordings}

    @rule(suffix=st.sampled_from([".wav", ".ogg"]))
    def evaluate(self, suffix):
        known_sites = sorted(self.promoted_sites)[:12]
        source = self.write_source(known_sites + self.create_sites(12), 2, suffix)
        report = json.loads(run_cli("evaluate", f"{SYSTEM}@submission", "--on", source, "--json"))
        assert {parse_site(filename) for filename in report["trained_on"]} >= set(known_sites)
        self.record_interval(*report["models"][0]["interval"])

    @precondition(lambda self: self.is_trained)
    @rule()
    def compare_versions(self):
        try:
            [comparison] = read_comparisons("--versions")
        except RunNotFoundError:  # No earlier version shares a clip with this one.
            return
        corpus = comparison["corpus"]
        if corpus["relabelled_clips"] or corpus["dropped_clips"]:
            assert any(row["imported_accuracy"] is not None for row in comparison["systems"])
        else:
            for row in comparison["systems"]:
                self.record_interval(*row["interval"])

    @invariant()
    def check_that_no_site_is_in_both_subsets(self):
        for name, split in read_stored_corpus(self.root).with_withheld().folds.items():
            shared = set(map(parse_site, split.train)) & set(map(parse_site, split.test))
            assert not shared, name


def test_random_command_sequences_report_no_false_score(get_template, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # This restores the working directory afterwards.
    example_numbers = count()
    intervals_above_chance = {}

    @seed(0)
    def create_machine():
        directory = tmp_path / str(next(example_numbers))
        return CommandSequence(get_template("empty"), directory, intervals_above_chance)

    options = settings(
        max_examples=5,
        stateful_step_count=10,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(create_machine, settings=options)

    interval_count = len(intervals_above_chance)
    assert interval_count >= 10
    assert sum(intervals_above_chance.values()) <= binom.ppf(0.99, interval_count, UPPER_TAIL)
