"""Users' functions and files as methods, each with a hash of its code, so that an edit is never served old results."""

import hashlib
import inspect
import os
import pickletools
import re
import runpy
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from numbers import Number
from pathlib import Path
from types import ModuleType

import cloudpickle
import joblib

from haplopower.errors import InputError
from haplopower.methods.plugin_method import Function, Plugin, describe, pickled

_One = Function | str | os.PathLike[str]
Plugins = _One | Iterable[_One] | Mapping[str, Function]
_RUN_NAME, _DATA = "haplopower_plugin", Number | str | list | tuple | set | frozenset | dict
_PROGRAM = re.compile(r"[\w./-]{1,200}\.(?:py|r|jl|m|pl|sh|stan|c|cpp|so|dll|dylib|exe|jar)\b", re.IGNORECASE)


@cache
def _holds_installed_packages(folder: Path) -> bool:
    return folder.is_relative_to(sysconfig.get_path("stdlib")) or any(folder.glob("*.dist-info"))


@cache
def _is_users(name: str, file: str) -> bool:
    if name.partition(".")[0] in ("__main__", "__mp_main__", "haplopower", *sys.stdlib_module_names):
        return False
    path = Path(file)
    root = path.parents[: name.count(".") + 1 + (path.stem == "__init__")][-1]
    installed = {"site-packages", "dist-packages"}.intersection(path.parts) or _holds_installed_packages(root)
    return path.suffix == ".py" and not installed


def _users_modules() -> dict[str, ModuleType]:
    """Those that are loaded, and are part neither of Python nor of an installed package."""
    files = {name: vars(own).get("__file__") for name, own in list(sys.modules.items()) if type(own) is ModuleType}
    return {name: sys.modules[name] for name, file in files.items() if isinstance(file, str) and _is_users(name, file)}


def _programs_named(text: str, folder: Path, found: dict[Path, bytes]) -> None:
    """Add the programs that `text` names, such as R scripts, and those that they name in turn."""
    for name in dict.fromkeys(_PROGRAM.findall(text)):
        with suppress(OSError):
            near = [Path(name), folder / name, folder / Path(name).name]
            for path in [own for own in near if own.is_file()] or sorted(folder.glob(f"*/{Path(name).name}")):
                if path.resolve() not in found:
                    found[path.resolve()] = content = path.read_bytes()
                    _programs_named(content.decode(errors="replace"), path.parent, found)


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(part).digest() for part in parts))).hexdigest()


def _by_value(function: Function, modules: Iterable[ModuleType]) -> bytes:
    """With the code of `modules` as it is loaded, whatever their files now say."""
    added = [own for own in modules if own.__name__ not in cloudpickle.list_registry_pickle_by_value()]
    try:
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        return pickled(function)
    finally:
        for name in cloudpickle.list_registry_pickle_by_value() & {module.__name__ for module in added}:
            cloudpickle.unregister_pickle_by_value(sys.modules[name])


def _from_function(function: Function) -> Plugin:
    """It is pickled by value, with all that it uses of the user's modules, for the hash and for the workers."""
    modules = {name: own for name, own in _users_modules().items() if own.__name__ == name}
    home = inspect.getmodule(getattr(function, "func", function))
    programs: dict[Path, bytes] = {}
    try:
        code = _by_value(function, modules.values())
    except Exception:  # some module holds what cannot be pickled, so the modules go by name and their files count
        try:
            code = _by_value(function, [own for own in modules.values() if own is home])
        except Exception as error:
            raise InputError(f"the function {function!r} cannot be sent to a worker: {error}.") from None
        files = (Path(str(module.__file__)) for module in modules.values())
        programs = {path: path.read_bytes() for path in files if path.is_file()}
    loaded = {getattr(module, "__file__", None) for module in (home, sys.modules["__main__"], *modules.values())}
    texts = (text for _, text, _ in pickletools.genops(code) if isinstance(text, str) and text not in loaded)
    _programs_named("\n".join(texts), Path(getattr(home, "__file__", None) or ".").parent, programs)
    return Plugin(function=cloudpickle.loads(code), source=_digest([code, *programs.values()]))


@contextmanager
def _fresh_imports(folder: Path) -> Iterator[None]:
    """Import as a script in `folder` would, and forget the user's modules after: they then reach workers by value."""
    hidden, cached = _users_modules(), sys.dont_write_bytecode
    for name in hidden:
        del sys.modules[name]
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # Python would miss a second edit within a second
    try:
        yield
    finally:
        for name in _users_modules():
            del sys.modules[name]
        sys.modules.update(hidden)
        sys.dont_write_bytecode = cached
        with suppress(ValueError):
            sys.path.remove(str(folder))


def _hashed_values(space: Mapping[str, object]) -> Iterator[bytes]:
    """What a module holds once loaded, such as weights that it read. Not code, nor where things are."""
    for name, value in space.items():
        place = isinstance(value, str | os.PathLike) and os.path.isabs(value) and os.path.exists(value)
        if not (name.startswith("__") or place or callable(value) or isinstance(value, ModuleType)):
            with suppress(Exception):  # a lock or an open file
                plain = isinstance(value, _DATA) or hasattr(value, "__array__")  # joblib ignores order and layout
                yield name.encode() + (joblib.hash(value).encode() if plain else pickled(value))


def _from_file(path: Path) -> dict[str, Plugin]:
    if not os.path.isfile(path):
        raise InputError(f"there is no plugin file {path}.")
    if path.suffix.lower() in (".r", ".ipynb"):
        raise InputError(f"the plugin {path} is not a Python file. Give one whose function does, or calls, the work.")
    file = path.resolve()
    with _fresh_imports(file.parent):
        try:
            names = runpy.run_path(str(file), run_name=_RUN_NAME)
        except (Exception, SystemExit) as error:
            raise InputError(f"the plugin {path} failed to load: {describe(error, str(file))}") from None
        modules = _users_modules().values()
    programs = {own: own.read_bytes() for own in (file, *(Path(str(module.__file__)).resolve() for module in modules))}
    for own, content in list(programs.items()):
        _programs_named(content.decode(errors="replace"), own.parent, programs)
    values = [value for space in (names, *map(vars, modules)) for value in _hashed_values(space)]
    source = _digest([*programs.values(), *values])
    own_functions = {name: f for name, f in names.items() if inspect.isfunction(f) and f.__module__ == _RUN_NAME}
    if found := {name: Plugin(function=f, source=source) for name, f in own_functions.items() if name[0] != "_"}:
        return found
    raise InputError(f"the plugin {path} defines no function. Give it one that takes a data set and returns a p-value.")


def _named(own: object, name: object = None) -> dict[str, Plugin]:
    if callable(own):
        inner = getattr(own, "func", own)
        return {str(name or getattr(inner, "__name__", type(inner).__name__)): _from_function(own)}
    if name is None and isinstance(own, str | os.PathLike):
        return _from_file(Path(own))
    raise InputError(f"plugins has {own!r}. Give functions, Python files, or a dict of functions by name.")


def load_plugins(plugins: Plugins) -> list[dict[str, Plugin]]:
    """For each function or file, its methods by name."""
    if isinstance(plugins, Mapping):
        return [_named(function, name) for name, function in plugins.items()]
    if isinstance(plugins, str) or not isinstance(plugins, Iterable):
        return [_named(plugins)]
    return [_named(own) for own in plugins]
