"""Run a user's modules under a name of their own, so that two versions can share a process."""

import builtins
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.metadata import packages_distributions
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from earmark.errors import CustomCodeError, EarmarkError
from earmark.files import files_under
from earmark.hashing import fingerprint
from earmark.imports import closure, imported_names, module_files
from earmark.settings import OWN, Params
from earmark.written import digest

PREFIX = "earmark_own_"


@dataclass(frozen=True)
class Named:
    """A function or class, by its import path. Modules in `folder` come before installed ones."""

    path: str
    folder: Path
    data_paths: tuple[str, ...] = ()  # the files and directories in `folder` that it reads

    @property
    def modules(self) -> list[Path]:
        return closure(module_files(self.path, self.folder), self.folder)

    @property
    def data_files(self) -> list[Path]:
        paths = [self.folder / path for path in self.data_paths]
        files = [file for path in paths for file in files_under(path) or [path]]
        return [file for file in files if file.is_file() and "__pycache__" not in file.parts]

    @property
    def files(self) -> list[Path]:
        return [*self.modules, *self.data_files]

    def load(self) -> Any:
        if not (modules := self.modules):
            return _resolved(self.path, self.path)
        sources = {file.relative_to(self.folder): file.read_bytes() for file in modules}
        contents = {path.as_posix(): source.hex() for path, source in sources.items()}
        # Two versions with the same code and other data must not share their modules.
        for file in self.data_files:
            contents[file.relative_to(self.folder).as_posix()] = digest(file)
        package = PREFIX + fingerprint(contents)
        if package not in sys.modules:
            sys.meta_path.insert(0, _Modules(package, self.folder, sources))
            import_module(package)
        return _resolved(f"{package}.{self.path}", self.path)

    def distributions(self) -> set[str]:
        """What the code imports from elsewhere."""
        names = [name for file in self.modules for name in imported_names(file, self.folder)]
        tops = {n.split(".")[0] for n in [self.path, *names] if not module_files(n, self.folder)}
        owners = packages_distributions()
        return {name for top in tops for name in owners.get(top, [])}


def named_in(params: Params, folder: Path) -> list[Named]:
    """Everything that the `own` sections among these params import."""
    sections = [values for name, values in params.items() if name.startswith(f"{OWN}.")]
    return [
        Named(path, folder, get_data_paths(section))
        for section in sections
        for path in map(section.get, ("input", "classifier", "network"))
        if isinstance(path, str) and "." in path
    ]


def get_data_paths(section: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the valid entries of a custom system's `files`. `read_params` rejects the others."""
    paths = section.get("files")
    return tuple(filter(is_project_path, paths)) if isinstance(paths, list) else ()


def is_project_path(path: object) -> bool:
    """Return whether `path` is relative, and has no `..` or other hidden part."""
    if not isinstance(path, str) or Path(path).is_absolute() or not Path(path).parts:
        return False
    return not any(part.startswith(".") for part in Path(path).parts)


def unload_user_modules() -> None:
    """Make the next `Named.load` execute its modules again, from its own directory."""
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, _Modules)]
    for name in [name for name in sys.modules if name.startswith(PREFIX)]:
        del sys.modules[name]


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Turn any error into a sentence, with the user's own lines that led to it."""
    try:
        yield
    except Exception as error:
        steps = traceback.walk_tb(error.__traceback__)
        own = [s for s in steps if s[0].f_globals.get("__name__", "").startswith(PREFIX)]
        lines = "".join(traceback.StackSummary.extract(iter(own)).format())
        if isinstance(error, EarmarkError):
            raise CustomCodeError(f"{what} cannot be used: {str(error).rstrip('.')}.") from error
        cause = "".join(traceback.format_exception_only(error)).strip()
        raise CustomCodeError(f"{what} failed:\n{lines}{cause}") from error


def _resolved(name: str, shown: str) -> Any:
    module, _, attribute = name.rpartition(".")
    try:
        return getattr(import_module(module), attribute)
    except (AttributeError, ModuleNotFoundError) as error:
        lacking = error.name or ""
        if lacking == attribute or name.startswith(f"{lacking}."):
            try:
                return resolve_name(name)  # it may be an attribute of a class
            except AttributeError, ImportError:
                raise CustomCodeError(f"there is no {shown}, in the project or installed") from None
        raise


class _Modules(MetaPathFinder, Loader):
    """Serves modules from memory, and sends their imports of each other to the same version."""

    def __init__(self, package: str, folder: Path, sources: Mapping[Path, bytes]) -> None:
        self.package, self.folder, self.sources = package, folder, sources
        self.files = {
            ".".join(p.with_suffix("").parts).removesuffix(".__init__"): p for p in sources
        }
        self.packages = {".".join(parent.parts) for path in sources for parent in path.parents}

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        top, _, name = fullname.partition(".")
        if top == self.package and (name in self.files or name in self.packages):
            return ModuleSpec(fullname, self, is_package=name in self.packages)
        return None

    def exec_module(self, module: ModuleType) -> None:
        if path := self.files.get(module.__name__.partition(".")[2]):
            module.__file__ = str(self.folder / path)
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
            exec(compile(self.sources[path], module.__file__, "exec"), vars(module))

    def _import(
        self, name: str, scope: Any = None, local: Any = None, names: Any = (), level: int = 0
    ) -> ModuleType:
        top = name.split(".")[0]
        if level or not (top in self.files or top in self.packages):
            return builtins.__import__(name, scope, local, names, level)
        module = builtins.__import__(f"{self.package}.{name}", scope, local, names)
        return module if names else getattr(module, top)
