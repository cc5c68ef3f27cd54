import codecs

import numpy as np
import pytest

import tolman
from tolman.planning.request import make_plan
from tolman_envs.drawn import Drawn
from tolman_envs.grid import lay_out, maze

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


def world_of(home, content, name="maze.txt", **settings):
    path = home / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Drawn(str(path), **settings).world(np.random.default_rng(0), "test")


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


PLAIN = MAP.replace("a", ".")
BINARY = PLAIN.replace("#", "1").replace(".", "0")


@pytest.mark.parametrize(
    ("saved", "name", "settings"),
    [
        (BINARY, "maze.txt", {"walls": 1}),
        ("\n".join(map("\t".join, BINARY.split())), "maze.tsv", {}),
        ("\n".join(" ".join(f"{int(c):.18e}" for c in r) for r in BINARY.split()), "np.csv", {}),
        ("\n".join(map(", ".join, BINARY.splitlines())), "maze.csv", {}),
        (
            "type octile\nheight 9\nwidth 13\nmap\n"
            + PLAIN.replace("#", "@", 20).replace("#", "T"),
            "maze.map",
            {},
        ),
        (PLAIN.replace(".", " "), "maze.txt", {"floor": " "}),
        (PLAIN, "maze.map", {}),
    ],
    ids=["1 and 0", "TSV", "NumPy", "CSV", "MovingAI", "spaces", "our own, named .map"],
)
def test_a_map_in_another_format_is_the_same_world(home, saved, name, settings):
    clean, found = world_of(home, PLAIN), world_of(home, saved, name, **settings)
    assert found.places == 50
    assert np.array_equal(found.next_place, clean.next_place)
    assert np.array_equal(found.symbols, clean.symbols)


def test_the_users_characters_win_over_movingais(home):
    saved = "type octile\nheight 9\nwidth 13\nmap\n" + PLAIN.replace("#", "@")
    assert world_of(home, saved.replace(".", "W"), "maze.map", floor="W").places == 50
    assert world_of(home, saved.replace("@", "S"), "maze.map", walls="S").places == 50


def test_spaces_as_places_need_a_wall_round_them(home):
    with pytest.raises(ValueError, match="a wall all round"):
        world_of(home, "     \n #  #\n     \n # # \n", floor=" ")


def test_a_room_of_digits_can_still_be_asked_for(home):
    assert world_of(home, BINARY, walls="").places == 117


@pytest.mark.slow
def test_a_large_map_can_be_scripted_at_smoke(home):
    layout, tiles = maze(11, 0, np.random.default_rng(0)), np.full((32, 32), "#")
    for here, neighbours in enumerate(layout.next_place):  # Corridors two wide: 724 places.
        for there in neighbours:
            (top, left), (bottom, right) = 3 * layout.positions[sorted([here, there])]
            tiles[top : bottom + 2, left : right + 2] = "."
    (home / "maze.txt").write_text("\n".join(map("".join, tiles)))
    words = ["envs=[drawn]", "envs.drawn.settings.path=maze.txt", "agents=[]", "profile=smoke"]
    (pairing,) = make_plan(["experiment=t4_transfer", *words]).pairings
    assert pairing.families[""].settings["partial_exploration"]


def test_a_corridor_that_wraps_round_is_refused_by_its_tiles():
    with pytest.raises(ValueError, match=r"\(0, 2\) and \(0, 0\) are not neighbours"):
        lay_out([[(0, 0), (0, 1), (0, 2), (0, 0)]])


@pytest.mark.parametrize(
    ("drawn", "named"),
    [
        (BINARY, "settings.walls=1"),
        ("S001\n0101\n0000", "settings.walls=1"),
        ("0 0 1\n0 0 0", "settings.walls=1"),
        ("XXXX\n....\nX.XX", "settings.walls=X"),
        ("type octile\nheight 3\nwidth 2\nmap\n..\n.@\n", "2 rows, but its header says 3"),
        (PLAIN.replace("#", "X"), "settings.walls=X"),
        ("type octile\nheight 2\nwidth 2\nmap\n..\n.", "line 6: the map is ragged"),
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
