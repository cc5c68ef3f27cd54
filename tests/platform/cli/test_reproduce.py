import re

import pytest

from tolman.analysis import reproductions
from tolman.cli import reproduce
from tolman.config.schema import AgentConfig
from tolman.planning.request import built_in_agents

MODELS = {name: agent for name, agent in built_in_agents().items() if agent.reproduction}
PAPER = """
    from tolman_experiments.validation.reproductions.finding import Finding, Source

    def quick():
        yield Finding("speed", 1.0, 1.1, Source("A paper", "paper"), (0.8, 1.2))

    def slow():
        yield Finding("detour", "pass", "fail", Source("A paper", "code"))
"""


@pytest.mark.parametrize("name", MODELS)
def test_the_shipped_record_is_of_the_present_source(name):
    status = reproductions.standing(MODELS[name])["status"]
    assert status == "reproduced", f"{status}: run `tolman reproduce {name} --record`"


def test_a_miss_is_shown_and_gives_status_1(command, write, home, monkeypatch):
    write("paper.py", PAPER)
    monkeypatch.syspath_prepend(home)
    model = AgentConfig(_target_="tolman_agents.q_learning.QLearning", reproduction="paper")
    monkeypatch.setattr(reproduce, "built_in_agents", lambda: {"model": model})

    quick, whole = command("reproduce", "--quick"), command("reproduce", "model")
    assert (quick.status, whole.status, command("reproduce", "modle").status) == (0, 1, 2)
    assert re.search(r"speed +1 +1.1 +0.8 to 1.2 +A paper \(paper\) +ok", quick.out)
    assert re.search(r"detour +pass +fail +the same +A paper \(code\) +MISSED", whole.out)
