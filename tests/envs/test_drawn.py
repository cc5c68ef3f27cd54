import codecs

import numpy as np
import pytest

import tolman
from tolman_envs.drawn import Drawn

MAP = """\
#############
#a....#.....#
#.###.#.###.#
#.#...#...#.#
#.#.#####.#.#
#...........#
###.#.#.###.#
#...#.#....a#
#############
"""


def world_of(home, content):
    path = home / "maze.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Drawn(str(path)).world(np.random.default_rng(0), "test")


def test_the_map_is_the_world(home):
    world = world_of(home, MAP)
    assert world.places == MAP.count(".") + 2
    assert np.flatnonzero(world.symbols == world.symbols[0]).tolist() == [0, world.places - 1]
    assert world.distances(0)[-1] == 16


@pytest.mark.parametrize(
    "saved",
    [
        MAP.replace("\n", "\r\n"),
        codecs.BOM_UTF8 + MAP.encode(),
        MAP.encode("utf-16"),
        MAP.replace("\n", " \t \n"),
        "\n \n" + MAP.replace("\n", "\n\n") + "\n",
        MAP.rstrip(),
        "".join("    " + row for row in MAP.splitlines(keepends=True)),
    ],
    ids=["CRLF", "BOM", "UTF-16", "trailing spaces", "blank lines", "no last newline", "indented"],
)
def test_how_a_map_is_saved_changes_nothing(home, saved):
    clean, found = world_of(home, MAP), world_of(home, saved)
    assert np.array_equal(found.next_place, clean.next_place)
    assert np.array_equal(found.symbols, clean.symbols)


@pytest.mark.parametrize(
    ("drawn", "named"),
    [
        ("\n####\n#...#\n####", "line 3: the map is ragged"),
        ("  ...\n...\n", "line 1: ' ' in column 1"),
        ("#.##\n####\n\n#...\n", "line 1: the place in column 2 is disconnected"),
        ("....\n####\n\n..##\n", "line 4: the place in column 1 is disconnected"),
        ("." * 84, "line 1: the map is too large: the limit is 83"),
        ("..\n" * 84, "line 84: the map is too large"),
        ("###\n# .\n", "line 2: ' ' in column 2 has no meaning"),
        ("", "no joined places"),
        ("....", "too small"),
    ],
)
def test_a_bad_map_is_refused_with_its_line(command, home, drawn, named):
    (home / "maze.txt").write_text(drawn)
    result = command(
        "run", "experiment=t1_latent", "envs=[drawn]", "envs.drawn.settings.path=maze.txt"
    )
    assert result.status == 2
    assert named in result.err


@pytest.mark.parametrize("experiment", ["t1_latent", "t4_transfer"])
@pytest.mark.slow
def test_a_map_is_tested_on_and_never_tuned_on(home, inline, experiment):
    name = world_of(home, MAP).layout.fingerprint
    study = tolman.run(
        [
            *(f"experiment={experiment}", "envs=[drawn]", "envs.drawn.settings.path=maze.txt"),
            *("agents=[q_learning]", "profile=smoke", *inline),
            "+agents.solver._target_=tolman_experiments.validation.surveyor.Surveyor",
        ]
    )
    assert set(study.results.query("agent == 'solver' and condition == 'main'").score) == {1}
    touched = study.audit["checks"]["split_apart"]["evidence"]
    assert name in touched["test"]
    assert touched["dev"]
    assert name not in touched["dev"]
