"""Lists what users' programs may depend on, and adds what is new to the record in Interface/.

    interface.py BUILD_FOLDER

It never removes a line: a released one must stay true, and Tests/EndToEnd/test_interface.py holds the product to it.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
RECORD = ROOT / "Interface"
EXECUTABLES = ["taprig", "taprig-frontend", "taprig-router", "taprig-worker", "taprig-arbiter"]

# Each line, and whether it is documented.
Listing = dict[str, bool]


def swift(build: Path) -> Listing:
    """Every library, and every public declaration and conformance."""
    with tempfile.TemporaryDirectory() as scratch:
        command = ["swift", "package", "--scratch-path", scratch, "dump-package"]
        manifest = json.loads(subprocess.check_output(command, cwd=ROOT))
    libraries = [product for product in manifest["products"] if "library" in product["type"]]
    listing = {
        f"{each['name']}: library with the module {name}": True for each in libraries for name in each["targets"]
    }
    for target in filter(_may_have_public_names, manifest["targets"]):
        for graph in _symbol_graphs(target["name"], build):
            listing |= _declarations(graph) | _closed_sets(graph)
    return listing


def _may_have_public_names(target: dict[str, Any]) -> bool:
    return (
        target["type"] == "regular"
        and target["path"].startswith("Sources/")
        and any(
            re.search(r'^[^/"\n]*\b(public|open) [a-z@]+\b(?!\.)', file.read_text(), re.MULTILINE)
            for file in (ROOT / target["path"]).rglob("*.swift")
        )
    )


def _symbol_graphs(module: str, build: Path) -> list[dict[str, Any]]:
    target = json.loads(subprocess.check_output(["swiftc", "-print-target-info"]))["target"]["triple"]
    maps = [*ROOT.glob("Sources/System/*/module.modulemap"), build / "CRigPOSIX.build" / "module.modulemap"]
    command = ["swift-symbolgraph-extract", "-module-name", module, "-target", target, "-skip-synthesized-members"]
    command += ["-I", str(build / "Modules"), "-module-cache-path", str(build / "ModuleCache")]
    command += [word for path in maps for word in ("-Xcc", f"-fmodule-map-file={path}")]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*command, "-output-dir", folder], check=True, stdout=subprocess.DEVNULL)
        return [json.loads(path.read_text()) for path in Path(folder).glob("*.json")]


def _declarations(graph: dict[str, Any]) -> Listing:
    symbols = {symbol["identifier"]["precise"]: symbol for symbol in graph["symbols"]}
    paths = {key: ".".join(symbol["pathComponents"]) for key, symbol in symbols.items()}
    roles = {(each["source"], each["kind"]) for each in graph["relationships"]}
    inherited = {each["source"] for each in graph["relationships"] if "sourceOrigin" in each}
    listing = {}
    for key, symbol in symbols.items():
        declaration = _as_callers_see("".join(part["spelling"] for part in symbol["declarationFragments"]))
        role = "required " if (key, "requirementOf") in roles else "open " if symbol["accessLevel"] == "open" else ""
        # A case's name, and a member that a protocol describes, need no more words.
        is_plain = symbol["kind"]["identifier"] == "swift.enum.case" or key in inherited
        listing[f"{paths[key]}: {role}{declaration}"] = is_plain or "docComment" in symbol
    for each in graph["relationships"]:
        parent = paths.get(each["target"]) or each.get("targetFallback", "").partition(".")[2]
        if each["kind"] in ("conformsTo", "inheritsFrom") and each["source"] in paths and _is_chosen(parent):
            listing[f"{paths[each['source']]}: is {parent}"] = True
    return listing


def _as_callers_see(declaration: str) -> str:
    """Without what may change freely: inlining, and whether a property is stored or computed."""
    line = " ".join(word for word in declaration.split() if word != "@inlinable")
    return re.sub(r"\blet (.*)", r"var \1 { get }", line).removesuffix(" { get set }")


def _closed_sets(graph: dict[str, Any]) -> Listing:
    """What cannot even be added to: a new case breaks users' switches, and a new requirement their conformances."""
    symbols = {symbol["identifier"]["precise"]: symbol for symbol in graph["symbols"]}
    defaulted = {each["target"] for each in graph["relationships"] if each["kind"] == "defaultImplementationOf"}
    growing = {key for key, symbol in symbols.items() if "@nonexhaustive" in str(symbol["declarationFragments"])}
    sets = defaultdict(set)
    for each in graph["relationships"]:
        if (symbol := symbols.get(each["source"])) is None:
            continue
        *parents, name = symbol["pathComponents"]
        if symbol["kind"]["identifier"] == "swift.enum.case" and each["target"] not in growing:
            sets[f"{'.'.join(parents)}: has only the cases"].add(name)
        elif each["kind"] == "requirementOf" and each["source"] not in defaulted:
            sets[f"{'.'.join(parents)}: demands only"].add(name)
    return {f"{heading} {', '.join(sorted(names))}": True for heading, names in sets.items()}


def _is_chosen(protocol: str) -> bool:
    """False for what the compiler adds by itself, which differs between its versions."""
    return protocol not in ("", "Copyable", "Escapable", "SendableMetatype", "BitwiseCopyable")


def python(_build: Path) -> Listing:
    """In a process of its own, because importing Locust patches the standard library."""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "Sources" / "Python")}
    command = [sys.executable, str(ROOT / "Scripts" / "python_interface.py")]
    return dict(json.loads(subprocess.check_output(command, env=environment)))


def command_line(build: Path) -> Listing:
    """Every command, and every option with whether it takes a value."""
    listing: Listing = {}
    commands = [[name] for name in EXECUTABLES]
    while commands:
        program, *words = command = commands.pop()
        printed = subprocess.check_output([build / program, *words, "--help"], text=True)
        sections = dict(re.findall(r"^(Commands|Options):\n((?:  .*\n)+)", printed, re.MULTILINE))
        listing[" ".join(command)] = "Examples:\n  " in printed
        commands += [[*command, line.split()[0]] for line in sections.get("Commands", "").splitlines()]
        # Some commands have other forms, each named by a word, as in `taprig load … | compare A.json B.json`.
        for form in re.findall(r" \| ([a-z][a-z-]*)", printed.partition("Usage: ")[2].partition("\n")[0]):
            listing[" ".join([*command, form])] = True
        for line in sections.get("Options", "").splitlines():
            usage, _, explanation = line.strip().partition("  ")
            flag, _, value = usage.partition(" ")
            listing[" ".join([*command, flag + (" VALUE" if value else "")])] = bool(explanation)
    return listing


LISTS = {"swift": swift, "python": python, "command-line": command_line}


def recorded(name: str) -> set[str]:
    return set((RECORD / f"{name}.txt").read_text().splitlines())


if __name__ == "__main__":
    for name, list_of in LISTS.items():
        lines = recorded(name) | set(list_of(Path(sys.argv[1]).resolve()))
        (RECORD / f"{name}.txt").write_text("".join(f"{line}\n" for line in sorted(lines)))
