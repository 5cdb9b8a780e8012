"""Prints the Python package's interface as JSON, for interface.py: each line, and whether it is documented."""

import ast
import enum
import importlib
import inspect
import json
from collections.abc import Iterator
from typing import Any

MODULES = ["taprig", "taprig.crypto", "taprig.load", "taprig.locust", "taprig.pytest_plugin"]
# Users are given these, and their constructors are the package's own business.
HANDED_OUT = {"Context", "Deferred", "Reader", "Setting", "Settings", "Storage", "Tap"}

Lines = Iterator[tuple[str, bool]]


def describe(path: str, value: Any) -> Lines:
    if inspect.isclass(value):
        yield from describe_class(path, value)
    elif inspect.isfunction(value) or inspect.ismethod(value):
        yield path + parameters(value), path.endswith("__") or bool(inspect.getdoc(value))
    else:
        yield path, bool(inspect.getdoc(value))


def describe_class(path: str, value: type) -> Lines:
    yield f"{path}: class of {', '.join(base.__name__ for base in value.__bases__)}", bool(value.__doc__)
    source = ast.parse(inspect.getsource(value)).body[0]
    assert isinstance(source, ast.ClassDef)
    if issubclass(value, enum.Enum):
        yield from ((f"{path}.{member.name} = {member.value!r}", True) for member in value)
    else:
        yield from ((f"{path}.{name}", True) for name in attributes(source) if not name.startswith("_"))
        if "__init__" in vars(value) and value.__name__ not in HANDED_OUT:
            yield path + parameters(value), True
    for name in (each.name for each in source.body if isinstance(each, ast.FunctionDef)):
        if name != "__init__" and (name.endswith("__") or not name.startswith("_")):
            yield from describe(f"{path}.{name}", getattr(value, name))


def attributes(source: ast.ClassDef) -> Iterator[str]:
    """Those that the class's body declares, and those that its methods set on `self`."""
    for statement in source.body:
        for node in ast.walk(statement):
            match node:
                case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store()):
                    yield node.attr
                case ast.Name(ctx=ast.Store()) if not isinstance(statement, ast.FunctionDef):
                    yield node.id


def parameters(function: Any) -> str:
    """Their names and kinds, and which are optional."""
    signature = inspect.signature(function)
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in signature.parameters.values()
    ]
    return str(signature.replace(parameters=bare, return_annotation=signature.empty)).replace("Ellipsis", "...")


if __name__ == "__main__":
    listing: dict[str, bool] = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            listing.update(describe(f"{module.__name__}.{name}", getattr(module, name)))
    print(json.dumps(listing))
