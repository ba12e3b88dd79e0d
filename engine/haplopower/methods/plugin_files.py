"""The user's own files that a plugin uses: the modules that it imports, and the programs that it names."""

import dis
import importlib
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from types import CodeType, ModuleType

_PROGRAM = re.compile(r"[\w./-]{1,200}\.(?:py|r|jl|m|pl|sh|stan|c|cpp|so|dll|dylib|exe|jar)\b", re.IGNORECASE)
_WHOLE_TEXT = re.compile(r"""(?:^|(?<=["']))[\w./ -]{1,200}(?=["']|$)""", re.MULTILINE)  # between quotes, or a line
_RUNS_A_MODULE = re.compile(r"(?<![\w-])-m\b")
_NOT_USERS = frozenset(("__main__", "__mp_main__", "haplopower", *sys.stdlib_module_names))
_last_used: dict[Path, bytes] = {}  # what `reload_edited` was last told in this process


@cache
def _holds_installed_packages(folder: Path) -> bool:
    if {"site-packages", "dist-packages"}.intersection(folder.parts):
        return True
    return folder.is_relative_to(sysconfig.get_path("stdlib")) or any(folder.glob("*.dist-info"))


@cache
def _is_users(name: str, file: str) -> bool:
    path = Path(file)
    if name.partition(".")[0] in _NOT_USERS or path.suffix != ".py":
        return False
    depth = name.count(".") + (2 if path.stem == "__init__" else 1)
    return not _holds_installed_packages(path.parents[:depth][-1])


def users_modules() -> dict[str, ModuleType]:
    """Those that are loaded, and are part neither of Python nor of an installed package. Each follows its imports."""
    modules = {name: module for name, module in list(sys.modules.items()) if type(module) is ModuleType}
    files = {name: vars(module).get("__file__") for name, module in modules.items()}
    return {name: modules[name] for name, file in files.items() if isinstance(file, str) and _is_users(name, file)}


def file_of(module: ModuleType) -> Path:
    return Path(str(module.__file__)).resolve()


def imports(code: CodeType, *, only_in_functions: bool = False) -> set[str]:
    """The top-level names of the modules that it imports."""
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    names = set[str]().union(*map(imports, inner))
    if not only_in_functions:
        names |= {step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"}
        if {"import_module", "__import__"}.intersection(code.co_names):
            names |= {constant for constant in code.co_consts if isinstance(constant, str)}
    return {top for name in names if (top := name.partition(".")[0]).isidentifier()}


def imports_of_file(path: Path, *, only_in_functions: bool = False) -> set[str]:
    try:
        return imports(compile(path.read_bytes(), path, "exec"), only_in_functions=only_in_functions)
    except (SyntaxError, ValueError):  # whoever runs it will say so
        return set()


def module_files(names: Iterable[str], folder: Path) -> Iterator[Path]:
    """The files of the user's that a script in `folder` may get by importing these names. A package counts whole."""
    places = [folder, *(place for place in map(Path, sys.path) if not _holds_installed_packages(place.resolve()))]
    for name in set(names) - _NOT_USERS:
        for place in places:
            yield from place.glob(f"{name}.py")
            yield from place.glob(f"{name}/**/*.py")


def places_named(text: str, folder: Path) -> list[Path]:
    """`folder`, and the folders below it whose names are words of `text`, as in a path that is joined from parts."""
    words, places = set(re.findall(r"[\w-]+", text)), [folder]
    for place in places:
        with suppress(OSError):
            places += [own for own in place.iterdir() if own.name in words and own.is_dir() and not own.is_symlink()]
    return places


def programs_named(text: str, folder: Path) -> Iterator[Path]:
    """Such as R scripts: in the working folder or in `folder`, or else below that."""
    places = places_named(text, folder)
    for name in set(_PROGRAM.findall(text)):
        with suppress(OSError):
            near = [Path(name), folder / name, *(place / Path(name).name for place in places)]
            yield from [path for path in near if path.is_file()] or folder.glob(f"*/{Path(name).name}")
    for name in set(_WHOLE_TEXT.findall(text)):  # a name with spaces, or without an ending
        if not Path(name).suffix or _PROGRAM.search(name[-8:]):
            yield from (
                path for path in (Path(name), folder / name) if os.path.isfile(path) and _may_be_run(path, name)
            )
    if _RUNS_A_MODULE.search(text):
        yield from (path for path in folder.glob("*.py") if re.search(rf"\b{re.escape(path.stem)}\b", text))


def _may_be_run(path: Path, name: str) -> bool:
    """A bare word that names a file may as well be that of a log."""
    return bool(path.suffix) or name.startswith("./") or os.access(path, os.X_OK)


def with_all_they_use(paths: Iterable[Path]) -> dict[Path, bytes]:
    """The content of these files, and of the modules and programs that they lead to."""
    found: dict[Path, bytes] = {}
    waiting = list(paths)
    while waiting:
        path = waiting.pop().resolve()
        if path in found:
            continue
        with suppress(OSError):
            found[path] = path.read_bytes()
            waiting += programs_named(found[path].decode(errors="replace"), path.parent)
            if path.suffix == ".py":
                waiting += module_files(imports_of_file(path), path.parent)
    return found


def drop_bytecode(paths: Iterable[Path]) -> None:
    """Python would go on using it after an edit within the same second."""
    for path in paths:
        if path.suffix == ".py":
            with suppress(OSError):
                Path(cache_from_source(str(path))).unlink()


def reload_edited(files: Mapping[Path, bytes]) -> None:
    """Reload the modules among these files, if any has changed since this process last ran a plugin that uses it."""
    is_edited = any(_last_used.get(path, digest) != digest for path, digest in files.items())
    if is_edited:
        drop_bytecode(files)
        for module in users_modules().values():
            if file_of(module) in files:
                importlib.reload(module)
    _last_used.update(files)
