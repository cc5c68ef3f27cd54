"""What an agent's designer knows of the worlds. A person is told it, where it is true."""

from collections.abc import Collection, Iterator, Sequence

from tolman_envs.env import Navigation, Task
from tolman_envs.senses.wrappers import Egocentric, Slip
from tolman_envs.two_step import TwoStepTrial
from tolman_envs.world import is_repeated
from tolman_experiments.people.script import Part
from tolman_experiments.phases import Practice, Probe, Replay
from tolman_experiments.sensing import Sensed

SENTENCES = {
    "one_maze": "Until you are told of another world, the recordings are walks in one and the "
    "same maze.",
    "own_signs": "Within a maze, each sign marks one place and no other.",
    "one_goal": "In each world, only one place ever gives a reward.",
}
SHARED_SIGNS = "The same sign may be seen at different places."


def facts_of(parts: Sequence[Part]) -> list[str]:
    """Return the keys of `SENTENCES` that hold in all these parts. None outside mazes."""
    tasks: list[list[Task]] = [[]]
    recorded: list[set[str]] = [set()]
    for is_new, task, fingerprint in _episodes(parts):
        if is_new:
            tasks.append([])
            recorded.append(set())
        if task is None or not isinstance(task.unwrapped, Navigation | TwoStepTrial):
            return []
        tasks[-1].append(task)
        recorded[-1].update([fingerprint] if fingerprint else [])
    holds = {
        "one_maze": max(map(len, recorded)) == 1,
        "own_signs": all(_has_own_signs(task) for own in tasks for task in own),
        "one_goal": all(map(_has_one_goal, tasks)),
    }
    return [fact for fact in SENTENCES if holds[fact]]


def paragraph(facts: Sequence[Collection[str]], *, signs: bool) -> str:
    """Say what holds in every one of a sitting's worlds, so that it gives no condition away."""
    common = [fact for fact in SENTENCES if all(fact in own for own in facts)]
    said = [SENTENCES[fact] for fact in common if signs or fact != "own_signs"]
    return " ".join([*said, SHARED_SIGNS] if said and signs and "own_signs" not in common else said)


def _episodes(parts: Sequence[Part]) -> Iterator[tuple[bool, Task | None, str]]:
    """Whether each is announced as a new world, its task, and a recording's fingerprint."""
    for part in parts:
        match phase := part.phase:
            case Replay():
                yield from ((r.episode.new_world, r.task, r.fingerprint) for r in phase.recordings)
            case Practice():
                yield from ((phase.new_world and not n, t, "") for n, t in enumerate(phase.tasks))
            case Probe():
                yield phase.new_world, phase.task, ""


def _has_own_signs(task: object) -> bool:
    """Any other wrapper than these may show a sign that is not the place's."""
    if isinstance(task, Sensed | Slip | Egocentric):
        return _has_own_signs(task.env)
    if isinstance(task, Navigation):
        return not is_repeated(task.world.symbols[task.world.in_use]).any()
    return isinstance(task, TwoStepTrial)


def _has_one_goal(tasks: Sequence[Task]) -> bool:
    inner = [task.unwrapped for task in tasks]
    mazes = [task for task in inner if isinstance(task, Navigation)]
    return len(mazes) == len(inner) and len({maze.goal for maze in mazes} - {None}) <= 1
