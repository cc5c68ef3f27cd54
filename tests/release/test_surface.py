"""A program written against any release still works.

Each release's folder has a surface.json, with its public names, flags and keys. Never edit one.
"""

import inspect
import json
import pkgutil
from pathlib import Path

import pytest

from tolman.cli import main
from tolman.planning.request import make_plan

SURFACES = {
    path.parent.name: json.loads(path.read_text())
    for path in sorted(Path(__file__).parent.glob("format_*/surface.json"))
}


def each(part):
    cases = [
        pytest.param(name, kept, id=f"{release}-{name}")
        for release, surface in SURFACES.items()
        for name, kept in surface[part].items()
    ]
    return pytest.mark.parametrize(("name", "kept"), cases)


@each("callables")
def test_every_name_is_there_and_takes_its_arguments(name, kept):
    found = pkgutil.resolve_name(name)
    if not kept:  # A constant or a property. Resolving it raises if it is gone.
        return
    signature, aliases = inspect.signature(found), getattr(found.__init__, "aliases", {})
    names = [aliases.get(n.lstrip("*"), n.lstrip("*")) for n in kept.split()]
    signature.bind(**dict.fromkeys(names))
    positional = names[: len(names) - kept.count("*")]
    assert list(signature.parameters)[: len(positional)] == positional


@each("flags")
def test_every_command_has_its_flags(capsys, name, kept):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert set(kept.split()) <= set(capsys.readouterr().out.replace(",", " ").split())


def test_every_config_is_listed(command):
    listed = set(command("list").out.split())
    for surface in SURFACES.values():
        for group in surface["options"].keys() - {"cluster", "tracking"}:
            assert set(surface["options"][group]) <= listed


@each("overrides")
def test_every_config_key_is_taken(home, name, kept):
    named = {word.split(".")[1] for word in kept if word.startswith("agents.")}
    found, expected = set(make_plan(kept).agents), named | {"random", "oracle"}
    # Validation defines its agents in its own file, and has gained some since. Others gained one.
    assert found >= expected
    assert name == "validation" or found - expected <= {"dyna_q"}
