"""A stage depends on all the code that it imports, and on no other system's."""

import sys
from pathlib import Path

import grimp
import pytest
from dvc.repo import Repo

from earmark.project.code import training_code
from earmark.project.layout import INSTALLED
from earmark.systems.table import SYSTEMS

# These modules list the systems and log the runs. What they import affects no result.
UNFOLLOWED_MODULES = ("earmark.systems.table", "earmark.stages.progress")
ENTRY_MODULES = {
    "index": ["stages.index"],
    "features": ["stages.extract", "inputs.segments"],
    "glte": ["stages.glte"],
    "glte_plus": ["stages.glte_plus"],
    "train-cnn_plus": ["stages.train", "systems.glte_cnn", "stages.glte_plus", "stages.index"],
    "evaluate@cnn": ["stages.evaluate"],
}


def get_module_name(path):
    parts = path.resolve().relative_to(INSTALLED.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


@pytest.fixture(scope="module")
def declared_modules(get_template):
    """The modules that DVC watches for each stage in ENTRY_MODULES."""
    modules = {}
    with Repo(str(get_template("trained"))) as repo:
        for name in ENTRY_MODULES:
            paths = [Path(dependency.fs_path) for dependency in repo.stage.get_target(name).deps]
            source_paths = [path for path in paths if path.resolve().is_relative_to(INSTALLED)]
            files = [file for path in source_paths for file in [path, *path.rglob("*.py")]]
            modules[name] = {get_module_name(file) for file in files if file.is_file()}
    return modules


@pytest.fixture(scope="module")
def import_graph():
    """The imports as grimp finds them, independently of Earmark's own analysis."""
    graph = grimp.build_graph("earmark", cache_dir=None)
    for importer in UNFOLLOWED_MODULES:
        for imported in graph.find_modules_directly_imported_by(importer):
            graph.remove_import(importer=importer, imported=imported)
    return graph


@pytest.mark.parametrize("stage", ENTRY_MODULES)
def test_stage_depends_on_every_module_that_it_imports(declared_modules, import_graph, stage):
    expected = {f"earmark.{name}" for name in ENTRY_MODULES[stage]}
    for module in list(expected):
        expected |= import_graph.find_upstream_modules(module)
    assert expected - declared_modules[stage] == set()


@pytest.mark.parametrize(
    ("module", "expected_stages"),
    [
        ("project.index", set(ENTRY_MODULES)),
        ("systems.glte_cnn", {"train-cnn_plus"}),
        ("systems.baselines", set()),
        ("learners.networks.spectrogram", set()),
        ("registry.store", set()),
    ],
)
def test_only_the_stages_that_use_a_module_depend_on_it(declared_modules, module, expected_stages):
    stages = {name for name, modules in declared_modules.items() if f"earmark.{module}" in modules}
    assert stages == expected_stages


@pytest.mark.parametrize("name", SYSTEMS)
def test_training_depends_on_the_module_that_declares_the_system(name):
    declaring_files = {
        Path(module.__file__)
        for module_name, module in sys.modules.items()
        if module_name.startswith("earmark.systems.")
        and any(value is SYSTEMS[name] for value in vars(module).values())
    }
    assert declaring_files & set(training_code(SYSTEMS[name]))
