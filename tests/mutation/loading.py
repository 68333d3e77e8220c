"""Two ways of putting a mutant into a process that has the harness loaded."""

import gc
import sys
from functools import _lru_cache_wrapper
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from pkgutil import walk_packages
from types import CodeType, FunctionType

_LIBRARY = ("harness.policy", "harness.safeguards")
_INDEPENDENT = ("harness.providers", "harness.documents", "harness.support")


class Loaded:
    def __init__(self):
        for package in _LIBRARY:
            for module in walk_packages(import_module(package).__path__, f"{package}."):
                import_module(module.name)
        self._modules = {
            name: module
            for name, module in sys.modules.items()
            if name.startswith("harness.") and not name.startswith(_INDEPENDENT)
        }
        files = [module.__file__ for module in self._modules.values()]
        self.sources = {file: Path(file).read_text(encoding="utf-8") for file in files}
        self._code = {file: compile(source, file, "exec") for file, source in self.sources.items()}
        self._functions, self._forgetters = {}, []
        for thing in gc.get_objects():
            if type(thing) is FunctionType and thing.__code__.co_filename in self.sources:
                self._functions[_place(thing.__code__)] = thing
            elif type(thing) is _lru_cache_wrapper and thing.__module__.startswith(_LIBRARY):
                self._forgetters.append(thing.cache_clear)

    def clear_caches(self):
        """Or what the sound code has worked out would hide a line, and its mutants."""
        for forget in self._forgetters:
            forget()

    def swap(self, file, source, function):
        """Gives one function new code. That is quick, but does not change what it did on import."""
        for code in _within(compile(source, file, "exec")):
            if code.co_name == function.name and _place(code)[2] == _first_line(function):
                self._functions[_place(code)].__code__ = code
                return
        raise LookupError(function.name)

    def forget(self, sources):
        """The next import runs every module again, and these files with their new sources."""
        self._code |= {file: compile(source, file, "exec") for file, source in sources.items()}
        for name in self._modules:
            sys.modules.pop(name, None)
        sys.meta_path.insert(0, self)

    def find_spec(self, name, path=None, target=None):
        if (module := self._modules.get(name)) is None:
            return None
        spec = ModuleSpec(name, self, origin=module.__file__)
        spec.submodule_search_locations, spec.has_location = getattr(module, "__path__", None), True
        return spec

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        exec(self._code[module.__file__], vars(module))

    def restore(self):
        sys.meta_path.remove(self)
        sys.modules.update(self._modules)
        for name, module in self._modules.items():
            parent, _, child = name.rpartition(".")
            if parent == "harness":
                setattr(sys.modules[parent], child, module)


def _place(code):
    return code.co_filename, code.co_qualname, code.co_firstlineno


def _first_line(function):
    return min(node.lineno for node in (function, *function.decorator_list))


def _within(code):
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield inner
            yield from _within(inner)
