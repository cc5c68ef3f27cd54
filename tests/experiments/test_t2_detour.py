from collections import Counter
from dataclasses import replace
from itertools import pairwise, product

import pytest

from cells import arms, configured, lead_in_places, mean_measures, phases
from tolman_agents.q_learning import QLearning
from tolman_agents.random import RandomAgent
from tolman_envs.mazes.crossroads import SIDES
from tolman_envs.mazes.ladder import Ladders
from tolman_envs.walks import consistent_places
from tolman_experiments import t2_detour
from tolman_experiments.phases import Probe, Replay
from tolman_experiments.seeds import Seeds
from tolman_experiments.subject import Oracle
from tolman_experiments.t2_detour import PUSHES
from tolman_experiments.validation.chart import shortest
from tolman_experiments.validation.surveyor import Surveyor


@pytest.mark.parametrize("seed", range(4))
def test_the_protocol(seed):
    test, family = configured("t2_detour", "landmark_grid")
    maze, world = test.world(family, Seeds("dev", seed, 0))
    arm = arms("t2_detour", "landmark_grid", seed)["main"]
    episodes = [recording.episode for recording in phases(arm, Replay)[0].recordings]
    place_of = {symbol: place for place, symbol in enumerate(world.symbols)}
    paths = [[place_of[symbol] for symbol in e.observations["symbol"]] for e in episodes]
    walks, runs = episodes[: -test.runs], episodes[-test.runs :]

    passages = {(a, b) for a, row in enumerate(world.neighbours) for b in row}
    taken = {passage for path in paths[: len(walks)] for passage in pairwise(path)}
    assert taken == {passage for passage in passages if maze.goal not in passage}
    assert sum(map(len, walks)) == test.exploration * world.places
    assert not any(walk.rewards.any() for walk in walks)
    for run, path in zip(runs, paths[len(walks) :], strict=True):
        assert path[-len(maze.routes[0]) :] == maze.routes[0]
        assert run.terminated
        assert run.rewards.sum() == run.rewards[-1] == 1
    for path in map(set, paths):
        assert not (path & maze.hidden and path & set(maze.routes[0])), "no stretch rejoins"

    met = set()
    for probe in (p for p in phases(arm, Probe) if p.labels):
        places = lead_in_places(probe)
        bumps = [a for a, b in pairwise(places) if a == b]
        block = probe.task.world.closed[0]
        assert block in maze.blocks[probe.labels["block"]]
        assert bumps == [block[0]] * (test.meetings * PUSHES if probe.condition else 1)
        assert places[-1] == maze.stem[-1]
        assert not maze.hidden & set(places)
        met.add((probe.condition, probe.labels["trial"], block))
    assert len(met) == 2 * test.trials * 3


@pytest.mark.parametrize("seed", range(4))
def test_aliased_mazes_are_aliased_but_fair(seed):
    test, family = configured("t2_detour", "aliased_grid")
    maze, world = test.world(family, Seeds("dev", seed, 0))
    assert world.aliasing >= 0.8
    unseen = set(maze.hidden)
    for piece in maze.pieces:
        overlap = piece[: min(map(piece.index, unseen & set(piece)), default=len(piece))]
        assert len(overlap) == 3
        assert len(consistent_places(world, overlap)) == 1
        unseen -= set(piece)
    route = maze.stem[:-1] + maze.routes[0]
    habit = set(zip(world.appearances[route], world.actions_along(route), strict=False))
    assert len(habit) == len(dict(habit)), "one action for each observation"


def test_the_symbols_do_not_depend_on_the_answer(monkeypatch):
    test, family = configured("t2_detour", "aliased_grid")
    monkeypatch.setattr(type(family), "admits", lambda *_: True)  # It goes by the layout's hash.
    monkeypatch.setattr(t2_detour, "_kept_world", t2_detour._world)
    worlds = []
    for crossroads, side in product(range(2), SIDES):

        def sample(self, rng, crossroads=crossroads, side=side):
            frame = self.frame(rng)
            return self.maze(frame, frame.depths[crossroads], side, rng)

        monkeypatch.setattr(Ladders, "sample", sample)
        worlds.append(test.world(family, Seeds("dev", 0, 0))[1])
    assert len({world.layout.fingerprint for world in worlds}) == 4
    assert len({tuple(world.symbols) for world in worlds}) == 1


def test_partly_aliased_ladders_share_one_alphabet():
    test, family = configured("t2_detour", "aliased_grid")
    scripts = (test.arms(replace(family, aliasing=0.5), Seeds("dev", s, 0)) for s in range(3))
    worlds = [phases(script["main"], Probe)[0].task.unwrapped.world for script in scripts]
    assert len({world.places for world in worlds}) > len({w.symbol_count for w in worlds}) == 1


class Sceptic(Surveyor):
    """An exact map, which believes in a block once it has failed there more often than passed."""

    def route(self, nodes):
        passed = Counter(move for places, moves in self.runs for move in zip(places, moves))  # noqa: B905
        failed = Counter((nodes[t], action) for t, action in self.bumps)

        def believed(node):
            moves = self.chart.walked(node).items()
            return {a: there for a, there in moves if failed[node, a] <= passed[node, a]}

        return shortest(nodes[-1], self.chart.goal, believed)

    def begin(self, observation, context):
        super().begin(observation, context)
        self.bumps = []

    def observe(self, step):
        super().observe(step)
        if not step.observation["exits"][step.action]:
            self.bumps.append((len(self.trail.actions), step.action))


def test_a_map_that_one_bump_does_not_convince_passes_only_when_the_block_is_repeated():
    for condition, score in ("main", 0), ("repeated", 1):
        measures = mean_measures(Sceptic, "t2_detour", "landmark_grid", 2, condition)
        assert (measures["score"], measures["mastery"]) == (score, 1)


@pytest.mark.slow
def test_the_bounds():
    assert set(mean_measures(Oracle, "t2_detour", "aliased_grid", 5).values()) == {1}
    chance = mean_measures(RandomAgent, "t2_detour", "aliased_grid", 40)
    assert chance["block_a"] == pytest.approx(1 / 3, abs=0.1)
    assert chance["score"] == pytest.approx(1 / 27, abs=0.05)


def test_a_habit_masters_the_route_and_misses_the_detour():
    measures = mean_measures(QLearning, "t2_detour", "landmark_grid", 5)
    assert measures["mastery"] == 1
    assert measures["score"] < 0.2


def test_the_order_of_probes_gives_no_hint():
    scripts = (arms("t2_detour", "landmark_grid", seed)["main"] for seed in range(6))
    orders = {"".join(p.labels.get("block", "") for p in phases(arm, Probe)[:9]) for arm in scripts}
    assert len(orders) >= 4


def test_a_kept_world_is_the_sampled_one_whatever_an_earlier_cell_did_to_it():
    (test, family), seeds = configured("t2_detour", "aliased_grid"), Seeds("dev", 0, 0)
    test.world(family, seeds)[1].symbols[:] = 0
    unkept = type("Own", (type(family),), {})(**vars(family))
    kept, sampled = (test.world(own, seeds)[1] for own in (family, unkept))
    assert kept.layout.fingerprint == sampled.layout.fingerprint
    assert kept.symbols.tolist() == sampled.symbols.tolist()
