"""The world and its vandal. The log is replayed here by rules that are written out afresh."""

import json
from collections import Counter
from functools import cache
from random import Random

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tolman_envs.conan import art, export, rules
from tolman_envs.conan.cases import sample_case
from tolman_envs.conan.game import TILE, Inquiry
from tolman_envs.conan.parser import parse
from tolman_envs.conan.questions import ANSWER, Question, read
from tolman_envs.conan.scene import sample_scene
from tolman_envs.conan.templates import CATEGORIES, TEMPLATES
from tolman_envs.conan.terrain import sample_terrain
from tolman_envs.conan.tiles import LAYERS, TERRAIN
from tolman_envs.sampling import split_of

NEEDS = {
    "table": ({"wood": 2}, None),
    "furnace": ({"stone": 4}, None),
    **dict.fromkeys(["wood pickaxe", "wood sword"], ({"wood": 1}, "table")),
    **dict.fromkeys(["stone pickaxe", "stone sword"], ({"wood": 1, "stone": 1}, "table")),
    "bed": ({"wood": 2, "stone": 1}, "table"),
    **dict.fromkeys(["iron pickaxe", "iron sword"], ({"wood": 1, "coal": 1, "iron": 1}, "furnace")),
    "bucket": ({"iron": 2}, "furnace"),
    "steak": ({"beef": 1}, "furnace"),
}
TOOLS = {"stone": "wood pickaxe", "coal": "wood pickaxe", "iron": "stone pickaxe"}
TOOLS |= {"diamond": "iron pickaxe", "water": "bucket", "lava": "bucket"}
DIRECTIONS = {(0, -1): "left", (-1, 0): "up", (0, 1): "right", (1, 0): "down"}


@cache
def scene_of(seed, aim=None):
    rng = Random(seed)
    return sample_scene(parse(rng, aim), "dev", rng)


def named(tiles):
    return [np.array(names, object)[tiles[..., layer]] for layer, names in enumerate(LAYERS)]


def replayed(scene):
    """The four layers that the log gives, from the world as it was. Each event must be lawful."""
    tiles, here = sample_terrain(np.random.default_rng(scene.seed))
    ground, prints, marks, creatures = layers = named(tiles)
    bag = Counter()

    def mark(tile, name):
        assert not marks[tile]
        marks[tile] = name

    def spend(thing, on):
        needs, station = NEEDS[thing]
        assert Counter(needs) <= bag
        assert station in (None, marks[on]) or NEEDS[marks[on].removeprefix("spare ")][1] == station
        bag.subtract(needs)
        bag[thing] += 1

    for verb, thing, purpose, at, on in scene.log:
        assert at == here
        way = DIRECTIONS.get((on[0] - at[0], on[1] - at[1]))
        assert way or verb in ("stop", "die")
        match verb, thing:
            case "step", _:
                assert ground[on] in ("grass", "sand", "cave floor")
                if ground[at] != "cave floor":
                    prints[at] = "smudged" if prints[at] else way
                here = on
            case "get", _:
                assert thing not in TOOLS or bag[TOOLS[thing]]
                bag[thing] += 1
                if thing == "beef":
                    assert creatures[on] == "cow"
                    creatures[on] = "dead cow"
                    continue
                was, becomes, left = {
                    "wood": ("tree", "grass", "stump"),
                    "apple": ("apple tree", "tree", "picked tree"),
                    "water": ("water", "water", "puddle"),
                    "lava": ("lava", "lava", "scorch"),
                }.get(thing, (thing, "cave floor", f"{thing} chips"))
                assert ground[on] == was
                ground[on] = becomes
                mark(at if was == becomes else on, left)
            case "make", _:
                spend(thing, on)
            case "leave", _:
                assert bag[thing]
                assert marks[on] == NEEDS[thing][1]
                marks[on] = f"spare {thing}"
            case "place", _:
                if thing != "bed":
                    spend(thing, on)
                assert bag[thing] == 1
                mark(on, thing)
            case "bleed", _:
                assert creatures[on] == ("" if purpose else thing)
                creatures[on] = thing
                mark(at, "blood")
                if thing == "skeleton":
                    mark(on, "arrow")
            case "defeat", _:
                assert creatures[on] == thing or (purpose, creatures[on]) == ("defence", "")
                creatures[on] = f"dead {thing}"
            case "drink", _:
                assert ground[on] == "water"
                mark(at, "puddle")
            case "eat", _:
                assert bag[thing]
                bag[thing] -= 1
            case "sleep", _:
                mark(at, "hollow")
            case _:
                creatures[at] = {"stop": "vandal", "die": "dead vandal"}[verb]
    return layers, bag


@settings(max_examples=300)
@given(st.integers(0, 10**6))
def test_the_vandal_obeys_the_recipes_and_every_trace_has_a_cause(seed):
    scene = scene_of(seed)
    layers, bag = replayed(scene)
    assert np.array_equal(layers, named(scene.tiles))
    verb, thing = scene.script.aim
    if scene.log[-1].verb == "stop":
        assert any(e[:2] == (verb, thing) for e in scene.log) if verb == "defeat" else bag[thing]


@settings(max_examples=300)
@given(st.integers(0, 10**6))
def test_needs_run_down_and_only_a_doomed_vandal_dies(seed):
    scene, health, wasting = scene_of(seed), 9, 0
    left = {need: level * rules.PERIODS[need] for need, level in scene.script.needs.items()}
    for event in scene.log[:-1]:
        assert health > 0 or event.verb == "bleed"
        if event.verb == "step":
            left = {need: steps - 1 for need, steps in left.items()}
            wasting = -min(left.values())
            health -= wasting > 0 and wasting % 5 == 0
        elif need := {"drink": "drink", "eat": "food", "sleep": "energy"}.get(event.verb):
            assert left[need] <= 3 * rules.PERIODS[need]
            left[need] = 9 * rules.PERIODS[need]
            health = min(9, health + 2 * (need == "energy"))
        health -= 2 * (event.verb == "bleed")
    end = scene.log[-1]
    assert (end.thing or None) == scene.script.fate
    if end.thing in rules.NEGLECTS:
        assert (health, left[rules.NEGLECTS[end.thing]]) == (0, -wasting)
    else:
        assert scene.log[-2][:2] == ("bleed", end.thing) if end.thing else health > 0


def test_every_aim_fate_and_kind_of_tile_occurs():
    scenes = [scene_of(seed) for seed in range(600)]
    assert len({scene.script.aim for scene in scenes}) == 24
    assert {scene.script.fate for scene in scenes} == {None, *rules.DEATHS}
    for layer, names in enumerate(LAYERS):
        found = {names[code] for scene in scenes for code in np.unique(scene.tiles[..., layer])}
        assert set(names) - found <= {"unseen", "edge"}
    assert scenes[0].tiles.shape[:2] == (64, 64)


def test_getting_a_diamond_leaves_the_story_that_conans_authors_tell():
    lived = [
        s for n in range(20) if not (s := scene_of(n, rules.Aim("get", "diamond"))).script.fate
    ]
    assert len({scene.script.path for scene in lived}) > 1, "the parser has several paths"
    for scene in lived:
        ground, prints, marks, _ = named(scene.tiles)
        found = iter(marks[event.on] for event in scene.log if event.verb in ("get", "place"))
        found = (NEEDS[name[6:]][1] if name.startswith("spare") else name for name in found)
        for trace in ("stump", "table", "stone chips", "furnace", "iron chips", "diamond chips"):
            assert trace in found, "in this order"
        trail = [event.at for event in scene.log if event.verb == "step"]
        assert all(bool(prints[tile]) or ground[tile] == "cave floor" for tile in trail)
        gap = next(n for n, tile in enumerate(trail) if not prints[tile])
        assert any(prints[tile] for tile in trail[gap:]), "the footprints resume"


def case_of(seed, split="dev"):
    return sample_case(np.random.default_rng(seed), split)


def test_the_view_is_nine_by_nine_and_finding_traces_is_rewarded():
    case = case_of(1)
    inquiry = Inquiry(case)
    seen, info = inquiry.reset()
    assert read(seen["question"]) == case.question
    assert info == {"question": case.question.template.text, "choices": case.question.choices}
    steps = [inquiry.step(move) for move in case.scene.trail]
    row, column = steps[-1][0]["place"].tolist()
    assert (row, column) == case.scene.log[-1].at
    assert np.array_equal(
        steps[-1][0]["view"], case.scene.tiles[row - 4 : row + 5, column - 4 : column + 5]
    )

    _, prints, marks, creatures = named(case.scene.tiles)
    bodies = np.array([["dead" in name or name == "vandal" for name in line] for line in creatures])
    traces = ((prints != "") | (marks != "") | bodies).sum() - np.count_nonzero(
        seen["view"][..., 1]
    )
    assert sum(step[1] for step in steps) == pytest.approx(traces / 100)
    assert all(step[4] == {} for step in steps)
    assert inquiry.step(ANSWER + case.answer)[1:4] == (1, True, False)
    with pytest.raises(gymnasium.error.ResetNeeded):
        inquiry.step(ANSWER)


def test_obstacles_block_and_the_last_step_is_for_the_answer():
    inquiry = Inquiry(case_of(1), limit=70)
    inquiry.reset()
    *_, before, last = (inquiry.step(0)[0] for _ in range(69))
    assert TERRAIN[last["view"][4, 3, 0]] not in ("grass", "sand", "cave floor")
    assert np.array_equal(before["place"], last["place"])
    assert (before["exits"][0], before["exits"][2]) == (0, 1)
    assert last["exits"].tolist() == [0] * 4 + [1] * 4
    assert inquiry.step(0)[1:4] == (0, False, True)


def test_pixels_show_the_same_tiles_and_no_two_things_look_alike():
    symbols, pixels = (Inquiry(case_of(2), visual=v).reset()[0] for v in (False, True))
    for y, x in np.ndindex(9, 9):
        names = art.named(symbols["view"][y, x].tolist())
        names += ("detective",) if y == x == 4 else ()
        drawn = pixels["pixels"][y * TILE :, x * TILE :][:TILE, :TILE]
        assert np.array_equal(drawn, art.tile(names, TILE))
    things = {name for names in LAYERS for name in names} - {"", "unseen"}
    assert len({art.tile(("grass", name), TILE).tobytes() for name in things}) == len(things)


def test_every_question_survives_as_tokens():
    assert len(TEMPLATES) >= 15
    assert {template.category for template in TEMPLATES.values()} == set(CATEGORIES)
    for name, template in TEMPLATES.items():
        for answer in template.answers:
            question = Question(name, (answer, *template.answers[:3]))
            assert read(question.tokens()) == question


def test_a_question_set_is_seeded_split_by_scene_and_can_be_played(capsys):
    def exported(*words):
        export.main(["--count", "6", *words])
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    dev, test = exported(), exported("--split", "test")
    assert dev == exported() != exported("--seed", "1")
    assert [split_of(line["scene"]) for line in dev + test] == ["dev"] * 6 + ["test"] * 6
    for number, line in enumerate(test):
        category = line["category"] if number % 2 else None
        env = gymnasium.make("tolman/Conan-v0", split="test", category=category)
        seen, info = env.reset(seed=line["seed"])
        assert (seen["question"].tolist(), info["question"]) == (line["tokens"], line["question"])
        assert env.step(ANSWER + line["answer"])[1] == 1
