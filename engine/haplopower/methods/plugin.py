"""Users' functions, classes and files as methods. Each has a hash of its code, so that no edit is served old results.

An object counts as it is loaded: it is pickled by value, the pickle is hashed, and its copy runs. A file counts as it
is on disk: it is run as a script, and its text is hashed with that of all the files that it uses.
"""

import hashlib
import inspect
import os
import pickle
import re
import runpy
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any

import joblib
import numpy as np
from joblib.externals.loky import ProcessPoolExecutor
from numba.extending import is_jitted

from haplopower.errors import InputError
from haplopower.methods import plugin_files as files
from haplopower.methods.base import Method
from haplopower.methods.plugin_class import OwnMethod, as_plugin, is_method_class
from haplopower.methods.plugin_method import Plugin, describe
from haplopower.methods.plugin_pickles import Snapshot, by_value

_One = OwnMethod | str | os.PathLike[str]
Plugins = _One | Iterable[_One] | Mapping[str, OwnMethod]
_RUN_NAME = "haplopower_plugin"
_DATA = Number | str | list | tuple | set | frozenset | dict


def _plugins(found: Mapping[str, Any], parts: Iterable[bytes], late: Iterable[Path]) -> dict[str, Plugin]:
    """`parts` are all that their results depend on, but for the `late` modules, which are imported as they run."""
    late_digests = {path: hashlib.sha256(text).digest() for path, text in files.with_all_they_use(late).items()}
    digests = [*(hashlib.sha256(part).digest() for part in parts), *late_digests.values()]
    if any(files.file_of(module) in late_digests for module in files.users_modules().values()):
        digests.append(os.urandom(16))  # what is loaded may not be what its file says, so nothing stored is used
    source = hashlib.sha256(b"".join(sorted(digests))).hexdigest()
    return {name: as_plugin(own, source=source, late=late_digests) for name, own in found.items()}


def _from_object(own: OwnMethod, name: str) -> dict[str, Plugin]:
    modules = files.users_modules().values()
    home = inspect.getmodule(getattr(own, "func", own))
    late: list[Path] = []
    try:
        with by_value(modules):
            pickled = (snapshot := Snapshot()).dumps(own)
    except Exception:  # some module holds what cannot be pickled, so the workers import the modules themselves
        late += map(files.file_of, modules)
        try:
            with by_value(module for module in modules if module is home):
                pickled = (snapshot := Snapshot()).dumps(own)
        except Exception as error:
            raise InputError(f"{own!r} cannot be sent to a worker: {error}.") from None
    folder = Path(getattr(home, "__file__", None) or ".").parent
    loaded = {getattr(module, "__file__", None) for module in (home, sys.modules["__main__"], *modules)}
    texts = "\n".join(snapshot.texts - loaded)
    programs = files.with_all_they_use(files.programs_named(texts, folder))
    for place in files.places_named(texts, folder):
        late += files.module_files(set[str]().union(*map(files.imports, snapshot.code)), place)
    return _plugins({name: pickle.loads(pickled)}, [pickled, *programs.values()], late)


@contextmanager
def _as_a_script_in(folder: Path) -> Iterator[list[ModuleType]]:
    """Gives the user's modules that were imported inside. Python forgets them, so they reach workers by value."""
    imported: list[ModuleType] = []
    before, usual = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    try:
        yield imported
    finally:
        imported += [sys.modules.pop(name) for name in files.users_modules() if name not in before]
        sys.dont_write_bytecode = usual
        with suppress(ValueError):
            sys.path.remove(str(folder))


def _held_by_code(value: Any) -> dict[str, Any] | None:
    """A function's defaults and closure, or a class's attributes; None for what is neither."""
    value = getattr(value, "py_func", value) if is_jitted(value) else value
    if inspect.isfunction(value):
        held = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        with suppress(ValueError):  # an empty cell
            held += [cell.cell_contents for cell in value.__closure__ or ()]
        return {str(number): own for number, own in enumerate(held)}
    if isinstance(value, type):
        fields = {name: own.default for name, own in value.model_fields.items()} if issubclass(value, Method) else {}
        return fields | {
            name: own for name, own in vars(value).items() if isinstance(own, _DATA | np.ndarray) and name[:2] != "__"
        }
    return {} if inspect.isroutine(value) else None


def _held_values(space: Mapping[str, object]) -> Iterator[bytes]:
    """What a module holds once loaded, such as weights that it read. Not code, nor where things are."""
    for name, value in space.items():
        is_place = isinstance(value, str | os.PathLike) and os.path.isabs(value) and os.path.exists(value)
        if name.startswith("__") or is_place or isinstance(value, ModuleType):
            continue
        if (parts := _held_by_code(value)) is not None:
            yield from _held_values({f"{name}.{key}": own for key, own in parts.items() if not callable(own)})
            continue
        if isinstance(value, _DATA) or hasattr(value, "__array__"):
            with suppress(Exception):  # joblib ignores order and layout, but cannot take a function among the data
                yield name.encode() + joblib.hash(value).encode()
                continue
        with suppress(Exception):  # a lock or an open file
            yield name.encode() + Snapshot().dumps(value)


def _run_file(path: Path) -> dict[str, Plugin]:
    file = path.resolve()
    with _as_a_script_in(file.parent) as modules:
        try:
            names = runpy.run_path(str(file), run_name=_RUN_NAME)
        except (Exception, SystemExit) as error:
            raise InputError(f"the plugin {path} failed to load: {describe(error, str(file))}") from None
    found = {
        name: own
        for name, own in names.items()
        if (inspect.isfunction(own) or is_method_class(own)) and own.__module__ == _RUN_NAME and name[0] != "_"
    }
    if not found:
        raise InputError(
            f"the plugin {path} defines no function. Give it one that takes a data set and returns a p-value."
        )
    loaded, spaces = [file, *map(files.file_of, modules)], [names, *map(vars, modules)]
    values = [value for space in spaces for value in _held_values(space)]
    if any(is_jitted(value) and value.stats.cache_path for space in spaces for value in space.values()):
        found = pickle.loads(Snapshot().dumps(found))  # Numba's cache would miss an edit in another file
    late = set[str]().union(*(files.imports_of_file(own, only_in_functions=True) for own in loaded))
    places = files.places_named(file.read_text(errors="replace"), file.parent)
    late_files = [path for place in places for path in files.module_files(late, place)]
    return _plugins(found, [*files.with_all_they_use(loaded).values(), *values], late_files)


def _from_file(path: Path) -> dict[str, Plugin]:
    if not os.path.isfile(path):
        raise InputError(f"there is no plugin file {path}.")
    if path.suffix.lower() in (".r", ".ipynb"):
        raise InputError(f"the plugin {path} is not a Python file. Give one whose function does, or calls, the work.")
    used = files.with_all_they_use([path])
    files.drop_bytecode(used)
    words = {word for text in used.values() for word in re.findall(r"\w+", text.decode(errors="replace"))}
    if words.isdisjoint(name.partition(".")[0] for name in files.users_modules()):
        return _run_file(path)
    # Python would give it a module that the caller has imported, perhaps before an edit. A new process has none.
    with ProcessPoolExecutor(1) as process:
        try:
            return process.submit(_run_file, path).result()
        except InputError as error:
            raise error from None
        except Exception as error:
            raise InputError(
                f"the plugin {path} uses a module that you have imported, so it is loaded in another process, but it "
                f"cannot be sent from there: {error}. Make open files and connections inside the function."
            ) from None


def name_of(own: OwnMethod) -> str:
    inner = getattr(own, "func", own)  # of a partial
    return getattr(inner, "__name__", type(inner).__name__)


def _named(own: object, name: object = None) -> dict[str, Plugin]:
    if isinstance(own, Method) or callable(own):
        return _from_object(own, str(name or name_of(own)))
    if name is None and isinstance(own, str | os.PathLike):
        return _from_file(Path(own))
    raise InputError(f"plugins has {own!r}. Give functions, Python files, or a dict of functions by name.")


def load_plugins(plugins: Plugins) -> list[dict[str, Plugin]]:
    """For each function, class or file, its methods by name."""
    if isinstance(plugins, Mapping):
        return [_named(function, name) for name, function in plugins.items()]
    if isinstance(plugins, str | Method) or not isinstance(plugins, Iterable):
        return [_named(plugins)]
    return [_named(own) for own in plugins]
