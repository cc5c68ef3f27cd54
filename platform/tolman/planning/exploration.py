"""A test under `exploration=own`, as the platform sees it."""

from dataclasses import fields

from tolman.core.cell import OWN_EXPLORATION, SCOUTED, Component, Explored
from tolman.core.constructors import class_of
from tolman.core.identity import source_id

NOTE = "Each agent explored for itself (exploration=own), with the same number of steps."

COVERAGE = {
    "places_seen": "The share of the world's places that it visited as it explored.",
    "passages_seen": "The share of the passages that it took.",
}


def explored(test: Component, explorer: str = OWN_EXPLORATION) -> Explored:
    """The test inside `explorer`."""
    own = {field.name: getattr(test, field.name) for field in fields(Component)}
    return Explored(**own, explorer=explorer, explorer_source=source_id(explorer))


def as_taken_by(agent: Component, test: Component) -> Component:
    """The test for an agent of validation. The built-in ones learn from what a scout walked.

    One whose shortcut lies in its own choices says so by `needs_practice`, and makes them itself.
    """
    is_ours = agent.module.startswith("tolman_experiments.")
    scouted = is_ours and not getattr(class_of(agent), "needs_practice", False)
    return explored(test, SCOUTED) if scouted and isinstance(test, Explored) else test
