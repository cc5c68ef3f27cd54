"""A world's phases as a series of screens. Each generator is sent the response to its last one."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Literal

import numpy as np

from tolman.storage.plays import Episode, World
from tolman_agents.base import Step
from tolman_envs.env import Task
from tolman_experiments.console import Display, History, Question
from tolman_experiments.people.script import Part
from tolman_experiments.phases import (
    Attempt,
    Measures,
    Phase,
    Practice,
    Probe,
    ProbeResult,
    Replay,
    Test,
)
from tolman_experiments.runner.rollout import as_bytes


@dataclass(frozen=True)
class Screen:
    """What a person sees between two responses.

    In the modes `read` and `watch` they go on, and in `act` and `check` they answer. `led` is the
    action that is about to be taken for them. A screen that `opens` begins a page or an episode.
    `task` is that in which they act, which no display is given.
    """

    mode: Literal["read", "check", "watch", "act", "end"]
    title: str
    text: Sequence[str] = ()
    questions: Sequence[Question] = ()
    history: History | None = None
    led: Any = None
    steps_left: int | None = None
    opens: bool = True
    task: Task | None = None


Screens = Generator[Screen, tuple[Any, float], None]

_NOTICES = {
    Replay: (
        "Watch",
        "Step through the recordings at your own pace, with the space bar or the button. Where a "
        "way is marked, its key steps too. You cannot go back.",
    ),
    Practice: ("Try it yourself", "You may explore, and will see the rewards. This is not scored."),
    Probe: (
        "Rounds",
        "Earn as much reward as you can, in as few steps as you can. In a round you may first be "
        "led for some steps. It may end as soon as you have chosen, without showing the outcome.",
    ),
}


class Visit:
    """A person's way through one world. It writes their episodes into `world` as they go."""

    def __init__(self, world: World, display: Display, parts: Sequence[Part]) -> None:
        self.world, self.display, self.parts = world, display, parts
        phases = [part.phase for part in parts]
        recordings = [r for phase in phases if isinstance(phase, Replay) for r in phase.recordings]
        self.left = {
            "recorded step": sum(len(recording.episode) for recording in recordings),
            "free step": sum(phase.steps for phase in phases if isinstance(phase, Practice)),
            "round": sum(isinstance(phase, Probe) for phase in phases),
        }
        self.results: list[ProbeResult] = []
        self.summaries: dict[str, list[float]] = defaultdict(list)

    def screens(self) -> Screens:
        parts = [p for p in self.parts if not isinstance(p.phase, Practice) or p.phase.steps]
        for earlier, part in zip([None, *parts], parts, strict=False):
            title, *text = _NOTICES[type(part.phase)]
            if earlier and _opens_a_world(part.phase):
                yield Screen("read", "Another world", ["What follows is in a new world.", *text])
            elif not earlier or type(earlier.phase) is not type(part.phase):
                yield Screen("read", title, text)
            match part.phase:
                case Replay():
                    yield from self._replay(part.phase)
                case Practice():
                    yield from self._practise(part, part.phase)
                case Probe():
                    yield from self._probe(part, part.phase)

    def scores(self, test: Test, variant: str) -> dict[str, Measures]:
        """Return each variant's measures, joined as the runner joins an agent's."""
        groups = defaultdict(list)
        for result in self.results:
            groups[result.variant or variant].append(result)
        practised = {name: fmean(values) for name, values in self.summaries.items()}
        found = {name: test.measures(own) | practised for name, own in groups.items()}
        mastery = {name: own[name] for own in found.values() for name in {"mastery"} & own.keys()}
        return {name: mastery | own for name, own in found.items()}

    def _replay(self, phase: Replay) -> Screens:
        for number, recording in enumerate(phase.recordings, 1):
            title = f"Recording {number} of {len(phase.recordings)}"
            title += ", in another world" if recording.episode.new_world and number > 1 else ""
            steps = list(recording.episode.steps())
            history = History([step.observation for step in steps[:1]], [], [])
            # One screen can hold the whole of a single step that changes nothing in sight.
            single = len(steps) == 1 and _changes_nothing(steps[0])
            for step in steps:
                action = np.asarray(step.action).tolist()
                if not single:
                    opens = not history.actions
                    own = f"{title}: it starts here" if opens else title
                    yield Screen("watch", own, history=history, led=action, opens=opens)
                _extend(history, action, step.next_observation, step.reward)
                self.left["recorded step"] -= 1
            if steps:
                own = title if single else f"{title}: it ends here"
                yield Screen("watch", own, history=history, opens=single)

    def _practise(self, part: Part, phase: Practice) -> Screens:
        resets, attempts = self.display.seeds.rng(f"resets in {part.purpose}"), list[Attempt]()
        while left := phase.steps - sum(len(attempt.actions) for attempt in attempts):
            task = phase.tasks[len(attempts) % len(phase.tasks)]
            moved = (
                task.fingerprint != attempts[-1].task.fingerprint if attempts else phase.new_world
            )
            free = Probe(task, [], min(phase.limit, left), {}, new_world=moved)
            saved = Episode(phase="practice")
            attempt, last = yield from self._episode(part, free, int(resets.integers(2**31)), saved)
            attempts.append(attempt)
            yield last
        for name, value in (phase.summary(attempts) if phase.summary else {}).items():
            self.summaries[name].append(value)

    def _probe(self, part: Part, probe: Probe) -> Screens:
        seed = self.display.seeds.integer(f"reset in {part.purpose}")
        saved = Episode(
            phase="probe",
            probe=int(part.purpose.split()[-1]),
            variant=probe.variant,
            labels=dict(probe.labels),
        )
        attempt, last = yield from self._episode(part, probe, seed, saved)
        saved.measures = {name: float(scorer(attempt)) for name, scorer in probe.scorers.items()}
        where = (self.world.condition, probe.variant, probe.labels)
        self.results.append(ProbeResult(*where, saved.measures, len(saved.actions), saved.path))
        self.left["round"] -= 1
        if not part.settled:
            yield last

    def _episode(
        self, part: Part, probe: Probe, seed: int, saved: Episode
    ) -> Generator[Screen, tuple[Any, float], tuple[Attempt, Screen]]:
        """Step the task as `rollout` does. Return the attempt, and the screen of its outcome."""
        task, (first, info) = probe.task, probe.task.reset(seed=seed)
        attempt, history = Attempt(task, [], [], [info]), History([first], [], [])
        opening = "New round, in another world. " if probe.new_world else "New round. "

        def screen(mode: Literal["watch", "act"], title: str, **rest: Any) -> Screen:
            opens = not history.actions
            return Screen(
                mode, opening + title if opens else title, (), (), history, **rest, opens=opens
            )

        for action in probe.lead_in:
            yield screen("watch", "You are being led", led=(led := np.asarray(action).tolist()))
            seen, reward, _, _, attempt.infos[0] = task.step(action)
            _extend(history, led, seen, float(reward))
        self.world.episodes.append(saved)
        for left in range(probe.limit, 0, -1):
            if (action := attempt.infos[-1].get("guided")) is None:
                action, seconds = yield screen("act", "Your turn", steps_left=left, task=task)
            else:
                _, seconds = yield screen(
                    "watch", "You are being led", led=np.asarray(action).tolist()
                )
            seen, reward, terminated, truncated = attempt.step(action)
            _extend(history, np.asarray(action).tolist(), seen, reward)
            saved.actions.append(history.actions[-1])
            saved.rewards.append(reward)
            saved.seconds.append(seconds)
            saved.path = [int(place) for place in attempt.places]
            self.left["free step"] -= saved.phase == "practice"
            if terminated or truncated or (part.settled and part.settled(attempt)):
                break
        return attempt, replace(screen("watch", "This round is over"), opens=False)


def _opens_a_world(phase: Phase) -> bool:
    """Whether its first recording says so. Other episodes say so in their titles."""
    return isinstance(phase, Replay) and any(r.episode.new_world for r in phase.recordings[:1])


def _changes_nothing(step: Step) -> bool:
    return as_bytes(step.observation) == as_bytes(step.next_observation)


def _extend(history: History, action: Any, observation: Any, reward: float) -> None:
    history.actions.append(action)
    history.observations.append(observation)
    history.rewards.append(reward)
