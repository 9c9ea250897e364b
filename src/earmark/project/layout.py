"""Where a project keeps things."""

from dataclasses import dataclass
from pathlib import Path

from earmark.errors import ProjectNotFoundError

FULL = "full"
DEVELOPMENT = "development"
# What a system's training stage leaves beside its models.
TRAINING, HELD_OUT, RECIPE, LABEL_TREES = (
    "training.json",
    "scores.npz",
    "recipe",
    "label_trees.json",
)
DROPPED_SCORES = "dropped_scores.npz"
PACKAGE = "package"  # of a promoted model, beside its recipe
STAGE_COMMAND = "earmark stage"
STORE_LINK_TARGET = Path("mlruns", "mlflow.db")
EXPERIMENT_DIRECTORY = Path(".dvc", "tmp", "exps")
INSTALLED = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> Project | None:
        for root in (folder, *folder.parents):
            if (root / ".dvc").is_dir() and cls(root)._has_earmark_files():
                return cls(root)
        return None

    @classmethod
    def here(cls) -> Project:
        project = cls.around(Path.cwd())
        if project is None:
            raise ProjectNotFoundError(
                "This is not an Earmark project. Make one with `earmark init DIR`."
            )
        return project

    def _has_earmark_files(self) -> bool:
        """Tell a project from any other DVC repository, even if its `dvc.yaml` is damaged."""
        if self.pipeline.is_file() and STAGE_COMMAND.encode() in self.pipeline.read_bytes():
            return True
        return self.store_link.is_symlink() and self.store_link.readlink() == STORE_LINK_TARGET

    @property
    def store_link(self) -> Path:
        """The symbolic link through which a bare `mlflow ui` finds the store."""
        return self.root / "mlflow.db"

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def pipeline(self) -> Path:
        return self.root / "dvc.yaml"

    @property
    def hashes(self) -> Path:
        return self.root / "dvc.lock"

    @property
    def dvc_locks(self) -> Path:
        """Where DVC notes which paths its running commands read and write."""
        return self.root / ".dvc" / "tmp" / "rwlock"

    @property
    def code(self) -> Path:
        """Earmark's source, which the stages depend on. Outside its repository, this is a link."""
        return self.root / "src" / "earmark"

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def data_version(self) -> Path:
        return self.root / "data.dvc"

    @property
    def decisions(self) -> Path:
        """The applied review decisions. Outside the development set, a "keep" retrains nothing."""
        return self.data / "decisions.tsv"

    @property
    def incoming(self) -> Path:
        """Where the next corpus is put together."""
        return self.root / ".incoming"

    @property
    def is_switching_corpus(self) -> bool:
        """The next corpus's params are written last, and applied last."""
        return (self.incoming / self.params.name).exists()

    @property
    def development(self) -> Path:
        return self.data / DEVELOPMENT

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def ready(self) -> Path:
        return self.work / "ready"

    @property
    def index(self) -> Path:
        return self.work / "index.json"

    @property
    def provenance(self) -> Path:
        return self.work / "provenance.npz"

    @property
    def home(self) -> Project:
        """The project that this one is a temporary copy of, under `dvc exp run`, or else itself."""
        root = self.root.resolve()
        for parent in root.parents:
            if root.is_relative_to(parent / EXPERIMENT_DIRECTORY):
                return Project(parent)
        return Project(root)

    @property
    def run_cache(self) -> Path:
        return self.work / "run_cache"

    @property
    def store(self) -> Path:
        return self.home.root / "mlruns"

    @property
    def catalogue(self) -> Path:
        return self.root / "registry.dvc"

    @property
    def promoted(self) -> Path:
        return self.root / "models" / "promoted"

    @property
    def receipt(self) -> Path:
        return self.root / "mlruns" / "tracked.json"

    @property
    def submission(self) -> Path:
        return self.root / "submission"

    @property
    def review(self) -> Path:
        return self.root / "review"

    def lock(self, name: str) -> Path:
        return self.work / "locks" / name

    def tried(self, system: str) -> Path:
        return self.work / "tried" / system

    def extracted(self, name: str) -> Path:
        return self.work / "extracted" / name

    def training(self, system: str) -> Path:
        return self.work / "training" / system

    def checkpoints(self, system: str) -> Path:
        return self.work / "checkpoints" / system

    def models(self, system: str) -> Path:
        return self.root / "models" / system

    def results(self, system: str) -> Path:
        return self.root / "results" / system

    def stress(self, system: str) -> Path:
        return self.results(system) / "stress"

    def evaluation_sets(self) -> dict[str, Path]:
        listings = sorted(self.data.glob("*/meta.csv"))
        return {p.parent.name: p.parent for p in listings if p.parent.name != DEVELOPMENT}

    def link_code(self) -> None:
        """Link to the Earmark that is running, so that an upgrade reruns what it changes."""
        if self.code.resolve() != INSTALLED and (self.code.is_symlink() or not self.code.exists()):
            from earmark.written import link

            link(self.code, INSTALLED)
