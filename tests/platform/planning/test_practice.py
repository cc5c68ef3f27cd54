from tolman.planning.request import make_plan


def test_an_agent_that_ignores_recordings_is_pointed_to_its_own_exploration():
    (probed_first,) = make_plan(["experiment=t5_transitive", "agents=[ppo,dqn]"]).notices
    assert probed_first.startswith("ppo ignores recordings")
    assert "in t5_transitive, so it gets no verdict there. Add exploration=own" in probed_first
    (practised,) = make_plan(["experiment=c1_habit", "agents=[ppo]"]).notices
    assert "from its practice alone. Add exploration=own" in practised


def test_no_advice_is_given_that_is_needless_or_would_be_refused():
    assert not make_plan(["experiment=c1_habit", "agents=[ppo]", "exploration=own"]).notices
    (notice,) = make_plan(["experiment=halma", "agents=[ppo]"]).notices
    assert notice.endswith("so in halma it learns from its practice alone.")
