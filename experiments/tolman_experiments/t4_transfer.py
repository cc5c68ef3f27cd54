"""T4, structural transfer: does a known layout help when every place looks new?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Interval

from tolman_envs.families import Family
from tolman_envs.sampling import rejection_sample
from tolman_envs.senses.symbols import assign_symbols
from tolman_envs.walks import LEAD_IN, Walk, lead_in
from tolman_envs.world import Ints, World
from tolman_experiments import navigation
from tolman_experiments.mapless import mapless_arm
from tolman_experiments.navigation import DETOUR_RATIO, MASTERY_STEPS, efficiency, probe, record
from tolman_experiments.phases import Arm, Phase, Recording, Replay, Test
from tolman_experiments.seeds import Seeds


@dataclass(frozen=True)
class Transfer(Test):
    """Exploration of worlds that share a layout. Then new symbols, and one run to a goal.

    Exits are hidden throughout, since they would stay the same when the symbols change. Each
    probe's shortest path needs passages not yet seen with the new symbols. The conditions
    `after_1`, `after_2` and so on stop the series early. With `fresh` and `main` they show how
    transfer grows with the number of earlier worlds.

    Attributes:
        exploration: Recorded steps per place in each earlier world.
        series: The number of earlier worlds.
        symbols: The number of symbols in each world, if the family is aliased.
        run: The length of the demonstration in the new world. Small worlds shorten it.
        probes: The number of scored evaluation episodes.
        recovery: Steps of online practice after the probes, for a learning curve.
    """

    version = 1

    exploration: Annotated[int, Ge(1)]
    series: Annotated[int, Ge(1)]
    symbols: Annotated[int, Interval(ge=12, le=20)]
    run: Annotated[int, Ge(LEAD_IN)]
    probes: Annotated[int, Ge(1)]
    recovery: Annotated[int, Ge(0)]

    @property
    def conditions(self) -> tuple[str, ...]:
        earlier = (f"after_{count}" for count in range(1, self.series))
        return ("main", "other_layout", "fresh", "mapless", *earlier)

    def objection(self, family: Any) -> str | None:
        if objection := navigation.why_not_navigable(family):
            return objection
        return "there is no other layout to compare with" if family.one_layout else None

    def arms(self, family: Family, seeds: Seeds) -> dict[str, Arm]:
        world_rng, rng = seeds.rng("t4 world"), seeds.rng("t4")
        known = family.world(world_rng, seeds.split)
        other = family.another(known, world_rng, seeds.split)
        count = self.symbols if family.symbols else None
        alphabets = rng.permutation((self.series + 1) * (count or known.symbol_count))
        *old, new = alphabets.reshape(self.series + 1, -1)

        def with_symbols(world: World, alphabet: Ints) -> World:
            world = assign_symbols(replace(world, exits_hidden=True), count, rng)
            return replace(world, symbols=alphabet[world.symbols], symbol_count=len(alphabets))

        def series_in(layout: World) -> list[list[Recording]]:
            worlds, steps = [with_symbols(layout, a) for a in old], self.exploration * known.places
            return [navigation.record_series(w, family.explore(w, steps, rng)) for w in worlds]

        world = with_symbols(known, new)
        wanted = "route that the run leaves unseen"
        run, leads = rejection_sample(lambda: self._sample(world, rng), wanted, tries=100)
        goal, starts = int(run.places[-1]), [lead[-1] for lead in leads]
        limit = navigation.step_limit(world, goal)
        afterwards: list[Phase] = [
            *navigation.mastery_probes(run, world, rng),
            *(probe(world, goal, lead, limit, {"score": efficiency}) for lead in leads),
            navigation.practice("recovery", world, goal, starts, self.recovery),
        ]

        def after(series: Sequence[list[Recording]]) -> Arm:
            walks = [recording for recordings in series for recording in recordings]
            return Arm([Replay([*walks, record(world, run, goal, new_world=True)]), *afterwards])

        series = series_in(known)
        return {
            "main": after(series),
            "other_layout": after(series_in(other)),
            "fresh": after([]),
            "mapless": mapless_arm(world, afterwards),
        } | {f"after_{count}": after(series[:count]) for count in range(1, self.series)}

    def _sample(
        self, world: World, rng: np.random.Generator
    ) -> tuple[Walk, list[list[int]]] | None:
        """Sample the demonstration and the probes' lead-ins, or return None to reject."""
        goal = int(rng.integers(world.places))
        fewest = world.distances(goal)
        distant = np.flatnonzero(fewest >= max(MASTERY_STEPS + 1, fewest.max() / 2))
        if not len(distant):
            return None
        # If the goal cuts off a small region, no action sequence may identify a place in it.
        around = world.distances(rng.choice(distant), avoid={goal}) >= 0
        if 2 * around.sum() < world.places:
            return None
        distant = distant[around[distant]]
        steps = min(self.run, max(LEAD_IN, 5 * world.places // 6))  # Leave passages unseen.
        run = navigation.run_to(goal, rng.choice(distant), world, rng, steps)
        leads = []
        for start in np.resize(rng.permutation(distant), 4 * self.probes).tolist():
            lead = lead_in(world, [start], rng, avoid={goal})
            by_seen = _only_seen(world, run.places.tolist(), lead).distances(goal)[start]
            if by_seen < 0 or by_seen >= DETOUR_RATIO * fewest[start]:
                leads.append(lead)
            if len(leads) == self.probes:
                return run, leads
        return None


def _only_seen(world: World, *walks: Sequence[int]) -> World:
    """The world with every passage closed that none of the walks took, in either direction."""
    seen = {frozenset(passage) for places in walks for passage in pairwise(places)}
    passages = ((here, there) for here, row in enumerate(world.neighbours) for there in row)
    return replace(world, closed=tuple(p for p in passages if frozenset(p) not in seen))
