"""Package a whole model as an MLflow pyfunc model that carries Earmark's own code."""

import shutil
import warnings
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
from mlflow.entities import LoggedModel
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from ruamel.yaml import YAML

from earmark.errors import reading
from earmark.evaluation.record import RECORD, Record
from earmark.registry.packages import HASH, package_hash, upload
from earmark.registry.runs import KEY, add_run_output, logged_models
from earmark.registry.store import Store
from earmark.systems.checksums import write_checksums
from earmark.systems.model import output_columns
from earmark.systems.requirements import pinned, requirements
from earmark.systems.storage import FORMAT, PACKAGED


def log_model(store: Store, run_id: str, record: Record, folder: Path) -> None:
    """Log the model in `folder` with its record. Only a half-made model is ever written over."""
    tags = store.tags | {KEY: record.key}
    earlier = [model for model in logged_models(store, run_id) if model.tags.get(KEY) == record.key]
    logged = next(iter(earlier), None) or store.client.create_logged_model(
        store.experiment_id, record.system, run_id, tags
    )
    if logged.status != "READY":
        _package(store, logged, record, folder)
    add_run_output(store, run_id, logged.model_id)


def _package(store: Store, logged: LoggedModel, record: Record, folder: Path) -> None:
    label, *probabilities, flag = output_columns(record.corpus.scenes)
    outputs = [ColSpec("string", label), *(ColSpec("double", name) for name in probabilities)]
    outputs.append(ColSpec("boolean", flag))
    params = ParamSchema([ParamSpec("unknown", "double", 0.0)])
    with TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input example was not provided")
        data, package = Path(scratch, PACKAGED.name), Path(scratch, "package")
        shutil.copytree(folder, data, copy_function=shutil.copyfile)
        (data / RECORD).write_text(record.model_dump_json(), encoding="utf-8")
        mlflow.pyfunc.save_model(
            package,
            loader_module="earmark.registry.pyfunc",
            data_path=str(data),
            code_paths=[str(Path(__file__).parents[1])],
            mlflow_model=Model(run_id=logged.source_run_id, model_id=logged.model_id),
            signature=ModelSignature(
                Schema([ColSpec("binary", "audio")]), Schema([*outputs]), params
            ),
            pip_requirements=[pinned("mlflow"), *requirements(folder)],
            metadata={"earmark_format": FORMAT, "earmark_version": version("earmark")},
        )
        _leave_mlflow_to_mlflow(package)
        write_checksums(package)
        store.client.set_logged_model_tags(logged.model_id, {HASH: package_hash(package)})
        upload(store, logged.model_id, package)


def run_id_of(package: Path) -> str:
    with reading(path := package / "MLmodel"):
        return YAML().load(path)["run_id"]


def _leave_mlflow_to_mlflow(package: Path) -> None:
    """`predict.py` does without it, so only the environments that MLflow builds list it."""
    lines = (listing := package / "requirements.txt").read_text(encoding="utf-8").splitlines()
    own = [line for line in lines if line.startswith("mlflow")]
    listing.write_text("".join(f"{line}\n" for line in lines if line not in own), encoding="utf-8")
    environment = YAML().load(path := package / "python_env.yaml")
    environment["dependencies"] += own
    YAML().dump(environment, path)
