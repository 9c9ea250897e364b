"""The exceptions that the command line prints as a message, without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from zipfile import BadZipFile


class EarmarkError(Exception):
    """An error that the user can correct. The message names the cause and the remedy."""


class UsageError(EarmarkError):
    """An argument or option is invalid, or conflicts with another."""


class LimitError(EarmarkError):
    """An input exceeds a documented limit."""


class MissingDependencyError(EarmarkError):
    """A required program or optional package is not installed."""


# Audio


class AudioError(EarmarkError):
    """A file or array cannot be used as audio."""


class AudioNotFoundError(AudioError):
    """The path does not exist, or is a directory without audio files."""


class EmptyAudioError(AudioError):
    """The file has no samples."""


class NoAudioStreamError(AudioError):
    """The file is a valid video without an audio stream."""


class CorruptAudioError(AudioError):
    """The file cannot be decoded, or its samples are not finite."""


class TruncatedAudioError(CorruptAudioError):
    """The file ends before its audio stream does."""


class AudioTooLongError(AudioError, LimitError):
    """The audio's duration exceeds a documented limit."""


# Corpora


class CorpusError(EarmarkError):
    """A set of recordings cannot be used."""


class CorpusNotFoundError(CorpusError):
    """The source does not exist, or the project has no corpus."""


class OutdatedCorpusError(CorpusError):
    """`data/` is not the version of the corpus that `data.dvc` names."""


class MetadataError(CorpusError):
    """A metadata file or label track is malformed or ambiguous."""


class RelabelError(CorpusError):
    """A row of a relabelling file cannot be applied."""


class DownloadError(CorpusError):
    """An archive cannot be downloaded, verified or unpacked."""


# Files


class UnmanagedFileError(EarmarkError):
    """The command would overwrite or remove a file that Earmark did not write."""


class CorruptFileError(EarmarkError):
    """A stored file is missing, malformed, or differs from its recorded hash."""


class FormatVersionError(EarmarkError):
    """A stored file has a format that only a later Earmark reads."""


class DiskSpaceError(EarmarkError):
    """The disk has too little free space."""


# Projects and the pipeline


class ProjectNotFoundError(EarmarkError):
    """The command needs a project, and the current directory is not in one."""


class ProjectLockedError(EarmarkError):
    """Another command is using the corpus, or was interrupted while changing it."""


class ParamsError(EarmarkError):
    """A key or value in `params.yaml` is invalid."""


class UnknownSystemError(EarmarkError):
    """No built-in or custom system has the given name."""


class PipelineError(EarmarkError):
    """`dvc.yaml` is outdated or cannot be updated, or a stage's inputs changed while it ran."""


class DvcError(EarmarkError):
    """A DVC operation failed."""


class GitError(EarmarkError):
    """A git command failed."""


class ClusterError(EarmarkError):
    """The Dask scheduler cannot be reached."""


class FeatureError(EarmarkError):
    """A feature cannot be extracted from a clip."""


class EncoderError(EarmarkError):
    """A pretrained encoder cannot be fetched, verified or used."""


class CustomCodeError(EarmarkError):
    """A user's function, classifier or network failed, or returned an invalid result."""


class TrainingError(EarmarkError):
    """A system cannot be trained on this corpus with these params."""


class RebuildError(EarmarkError):
    """A model cannot be trained again from its recorded params and corpus."""


# Runs and models


class TrackingError(EarmarkError):
    """An MLflow operation failed."""


class RunNotFoundError(EarmarkError):
    """No finished run matches the request."""


class StaleResultError(EarmarkError):
    """The available results do not match the current params, corpus and code."""


class LeakageError(EarmarkError):
    """A run failed the leakage check, so it cannot be promoted."""


class ModelNotFoundError(EarmarkError):
    """A reference, alias or directory does not resolve to a model."""


class AmbiguousReferenceError(EarmarkError):
    """A reference resolves to more than one model."""


class IncompatibleModelError(EarmarkError):
    """A stored model cannot do what was requested with this version of Earmark."""


class RegistryConflictError(EarmarkError):
    """`registry.dvc` and MLflow have different models under one version number."""


class SubmissionError(EarmarkError):
    """The challenge package cannot be written, or fails its validation."""


@contextmanager
def reading(what: object, cure: str = "Restore it from a backup, or retrain.") -> Iterator[None]:
    """Blame a stored file for whatever does not have the expected form."""
    malformed = AttributeError, BadZipFile, EOFError, LookupError, TypeError, ValueError
    try:
        yield
    except (FileNotFoundError, *malformed) as error:
        raise CorruptFileError(f"{what} is missing or damaged. {cure}") from error


def refuse_newer(what: object, found: int, known: int) -> None:
    if found > known:
        raise FormatVersionError(
            f"{what} has format {found}, and this Earmark reads up to format {known}. "
            "Upgrade Earmark."
        )


def some(names: Iterable[object], *, limit: int = 5) -> str:
    """List the first few names, and count the rest."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest
