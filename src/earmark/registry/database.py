"""A project's own MLflow database, in SQLite."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from earmark.written import replacing

DATABASE, SERVER_VARIABLE = "mlflow.db", "MLFLOW_TRACKING_URI"
# Where MLflow keeps absolute paths. It has no API to change them.
PATH_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}


def create_if_missing(database: Path) -> None:
    if database.exists() and database.stat().st_size:
        return
    from mlflow.store.db.utils import _initialize_tables, create_sqlalchemy_engine

    # Making the tables takes many steps, and MLflow cannot open a half-made database.
    with replacing(database) as draft:
        engine = create_sqlalchemy_engine(uri_of(draft))
        _initialize_tables(engine)
        engine.dispose()


@contextmanager
def unpooled() -> Iterator[None]:
    """A pooled connection would keep a long-lived program on a file that has been replaced."""
    from mlflow.environment_variables import MLFLOW_SQLALCHEMYSTORE_POOLCLASS

    was_set = MLFLOW_SQLALCHEMYSTORE_POOLCLASS.is_set()
    if not was_set:
        MLFLOW_SQLALCHEMYSTORE_POOLCLASS.set("NullPool")
    try:
        yield
    finally:
        if not was_set:
            MLFLOW_SQLALCHEMYSTORE_POOLCLASS.unset()


def read_registry(database: Path, tag: str) -> tuple[dict[Any, str], dict[Any, int]]:
    """Each version's tag and each alias's version, read past MLflow, which is slow to import."""
    versions = """
        SELECT v.name, v.version, t.value FROM model_versions v LEFT JOIN model_version_tags t
        ON (t.name, t.version, t.key) = (v.name, v.version, :tag)
        WHERE v.current_stage != 'Deleted_Internal'
    """
    aliases = "SELECT name, alias, version FROM registered_model_aliases"
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection,
    ):
        tags = {row[:2]: row[2] for row in connection.execute(versions, {"tag": tag})}
        return tags, {row[:2]: row[2] for row in connection.execute(aliases)}
    return {}, {}


def uri_of(database: Path) -> str:
    return f"sqlite:///{quote(database.as_posix())}"


def follow_move(folder: Path) -> None:
    """Point the stored paths at `folder`, if the project was renamed, moved or copied."""
    with closing(sqlite3.connect(folder / DATABASE, timeout=60)) as database, database:
        query = "SELECT artifact_location FROM experiments WHERE experiment_id != 0"
        homes = {location.rpartition("/")[0] for [location] in database.execute(query)}
        for old in homes - {folder.as_uri(), str(folder)}:
            if old.endswith(f"/{folder.name}") and old.startswith(("file:", "/")):
                _replace_prefix(database, f"{old}/", f"{folder.as_uri()}/")


def remove_placeholder_metrics(database: Path) -> None:
    """Remove the NaN accuracy that 0.2.0 logged ahead of each run's own. MLflow has no API to."""
    condition = "key = 'accuracy' AND timestamp = 0 AND is_nan"
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        for table in ("metrics", "latest_metrics"):
            if connection.execute(f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1").fetchone():
                connection.execute(f"DELETE FROM {table} WHERE {condition}")


def _replace_prefix(database: sqlite3.Connection, old: str, new: str) -> None:
    for table, columns in PATH_COLUMNS.items():
        for column in columns:
            database.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE instr({column}, :old) = 1",
                {"old": old, "new": new},
            )
