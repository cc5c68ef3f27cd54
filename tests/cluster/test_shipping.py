"""What a cluster's workers are sent."""

import os

import pytest

from tolman.core.cell import Component
from tolman.errors import InputError
from tolman.execution import shipping

MIB = 2**20


@pytest.fixture
def pack(write, home, tmp_path_factory, monkeypatch):
    """Packs an agent in `src`, which is a second root below the working directory."""
    write("src/walker.py", "class Walker: ...")
    monkeypatch.syspath_prepend(home / "src")
    monkeypatch.setattr(shipping, "MAX_BYTES", 3 * MIB)

    def pack(*names):
        folder = tmp_path_factory.mktemp("shipment")
        shipping.pack([Component("walker.Walker", {}, names, source="")], folder)
        return folder

    return pack


def test_a_file_under_two_roots_is_found_from_both_and_counts_twice(pack, write):
    write("src/weights", "0" * MIB)
    folder = pack("src/weights")
    assert (folder / "weights").stat().st_size == (folder / "src/weights").stat().st_size == MIB
    write("src/weights", "0" * 2 * MIB)
    with pytest.raises(InputError, match="src/weights has 4 MiB in its 2 copies"):
        pack("src/weights")


def test_only_what_is_copied_counts(pack, write, home):
    write("data/weights", "0" * 2 * MIB).chmod(0o444)
    write("data/__pycache__/large.pyc", "0" * 2 * MIB)
    (home / "data/empty").mkdir()
    folder = pack("data", "data/weights")
    assert {path.name for path in (folder / "data").iterdir()} == {"weights", "empty"}


def test_what_lies_behind_a_link_counts(pack, write, home):
    write("elsewhere/weights", "0" * 4 * MIB)
    (home / "data").mkdir()
    (home / "data/link").symlink_to(home / "elsewhere")
    with pytest.raises(InputError, match="data has 4 MiB, and"):
        pack("data")


@pytest.mark.parametrize("name", ["bin", "bin/simulator"])
def test_a_program_stays_one_and_ray_can_tell_that_it_became_one(pack, write, name):
    def contents(folder):
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

    program = write("bin/simulator", "#!/bin/sh")
    before = pack(name)
    program.chmod(0o755)
    after = pack(name)
    assert [os.access(f / "bin/simulator", os.X_OK) for f in (before, after)] == [False, True]
    assert contents(before) != contents(after)
