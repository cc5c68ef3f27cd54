"""T4, structural transfer: does a known layout help when every place looks new?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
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
from tolman_experiments.navigation import (
    DETOUR_RATIO,
    MASTERY_STEPS,
    efficiency,
    only_seen,
    probe,
    record,
)
from tolman_experiments.phases import Arm, Phase, Recording, Replay, Test
from tolman_experiments.references import Homing, reference_arm, simulate
from tolman_experiments.seeds import Seeds
from tolman_experiments.sensing import through_senses

Trial = tuple[Walk, list[list[int]]]
"""The demonstration, and the places of each probe's lead-in."""

HOMING_LIMIT = 0.6
"""The highest efficiency that homing may reach in a probe on a grid."""

GUESSES = 2
"""Off a grid, the fewest steps of a route that are neither seen nor simply up the hierarchy."""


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
        run: The length of the demonstration in the new world. A world's size limits it.
        probes: The number of scored evaluation episodes.
        recovery: Steps of online practice after the probes, for a learning curve.
        homing: Whether to add the arm `homing`, which makes the best of the new world alone, and to
            keep only probes in which that does badly.
    """

    version = 1

    exploration: Annotated[int, Ge(1)]
    series: Annotated[int, Ge(1)]
    symbols: Annotated[int, Interval(ge=12, le=20)]
    run: Annotated[int, Ge(LEAD_IN)]
    probes: Annotated[int, Ge(1)]
    recovery: Annotated[int, Ge(0)]
    homing: bool = False

    @property
    def conditions(self) -> tuple[str, ...]:
        earlier = (f"after_{count}" for count in range(1, self.series))
        homing = ["homing"] if self.homing else []
        return ("main", "other_layout", "fresh", "mapless", *homing, *earlier)

    def objection(self, family: Any) -> str | None:
        if objection := navigation.why_not_navigable(family):
            return objection
        return "there is no other layout to compare with" if family.one_layout else None

    @through_senses
    def arms(self, family: Family, seeds: Seeds) -> dict[str, Arm]:
        world_rng, rng = seeds.rng("t4 world"), seeds.rng("t4")
        if self.homing:
            known, trial = rejection_sample(
                lambda: self._misleading(family.world(world_rng, seeds.split), rng),
                "world with walls that mislead a search for the goal",
                tries=40,
            )
        else:
            known, trial = family.world(world_rng, seeds.split), None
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
        run, leads = trial or rejection_sample(lambda: self._sample(world, rng), wanted, tries=100)
        goal, starts = int(run.places[-1]), [lead[-1] for lead in leads]
        limit = navigation.step_limit(world, goal)
        scored = [probe(world, goal, lead, limit, {"score": efficiency}) for lead in leads]
        afterwards: list[Phase] = [
            *navigation.showing_run(navigation.mastery_probes(run, world, rng) + scored, run),
            navigation.practice("recovery", world, goal, starts, self.recovery),
        ]

        def after(series: Sequence[list[Recording]]) -> Arm:
            walks = [recording for recordings in series for recording in recordings]
            return Arm([Replay([*walks, record(world, run, goal, new_world=True)]), *afterwards])

        series = series_in(known)
        arms = {
            "main": after(series),
            "other_layout": after(series_in(other)),
            "fresh": after([]),
            "mapless": mapless_arm(world, afterwards),
        }
        if self.homing:
            policy = partial(Homing, world, run.places.tolist())
            arms["homing"] = reference_arm(world, policy, afterwards)
        return arms | {f"after_{count}": after(series[:count]) for count in range(1, self.series)}

    def _misleading(self, world: World, rng: np.random.Generator) -> tuple[World, Trial] | None:
        """Return the world with a run and lead-ins, or None if few attempts find none in it."""
        trials = (self._sample(replace(world, exits_hidden=True), rng) for _ in range(15))
        return next(((world, trial) for trial in trials if trial), None)

    def _sample(self, world: World, rng: np.random.Generator) -> Trial | None:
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
        leads: list[list[int]] = []
        starts = np.resize(rng.permutation(distant), 4 * self.probes).tolist()
        for tried, start in enumerate(starts):
            if self.homing and tried >= 3 * len(leads) + 4:  # Too few succeed. Try another goal.
                break
            lead = lead_in(world, [start], rng, avoid={goal})
            by_seen = only_seen(world, run.places.tolist(), lead).distances(goal)[start]
            unseen = by_seen < 0 or by_seen >= DETOUR_RATIO * fewest[start]
            if unseen and not (self.homing and _homes(world, run, lead, int(fewest[start]), rng)):
                leads.append(lead)
            if len(leads) == self.probes:
                return run, leads
        return None


def _homes(world: World, run: Walk, lead: list[int], fewest: int, rng: np.random.Generator) -> bool:
    """Whether what the run and the lead-in show of the new world is enough to do well."""
    policy = Homing(world, run.places.tolist(), lead)
    if world.layout.relations:  # Its search is random there, so one episode would say little.
        return policy.guesses(world.route(lead[-1], policy.goal)) < GUESSES
    return simulate(policy, world, lead[-1], policy.goal, fewest, rng) > HOMING_LIMIT
