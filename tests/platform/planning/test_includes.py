"""An experiment that includes others."""

import pytest

from tolman.errors import InputError
from tolman.planning.request import make_plan

GRIDS = ["t1_latent", "t2_detour", "t3_shortcut", "t4_transfer"]


def test_an_included_test_without_envs_is_left_out(home):
    words = ["experiment=battery", "agents=[]", *(f"includes.{test}.envs=[]" for test in GRIDS)]
    assert {pairing.experiment for pairing in make_plan(words).pairings} == {"t5_transitive"}
    with pytest.raises(InputError, match="nothing to run"):
        make_plan([*words, "includes.t5_transitive.envs=[]"])


def only(test, *words):
    others = (f"includes.{name}.envs=[]" for name in (*GRIDS, "t5_transitive") if name != test)
    return make_plan(["experiment=battery", "agents=[]", *others, *words]).pairings


def test_an_included_test_runs_on_the_envs_that_it_lists(home):
    words = ["includes.t4_transfer.envs=[landmark_grid]"]
    assert [pairing.env for pairing in only("t4_transfer", *words)] == ["landmark_grid"]
    words += ["envs=[aliased_grid,landmark_grid]", "envs.landmark_grid.settings.slip=0.1"]
    (pairing,) = only("t4_transfer", *words)
    assert (pairing.env, pairing.families[""].settings["slip"]) == ("landmark_grid", 0.1)


def test_one_env_can_be_changed_for_one_test(home):
    word = "envs.aliased_grid.experiments.t4_transfer.settings.noise=0.3"
    assert only("t4_transfer", word)[0].families[""].settings["noise"] == 0.3
    (series,) = only("t5_transitive", "includes.t5_transitive.envs.relational.settings.items=30")
    assert {family.settings["items"] for family in series.families.values()} == {30}


@pytest.mark.parametrize(
    ("word", "advice"),
    [
        ("includes.t4_transfer.seeds=20", "set seeds itself"),
        ("includes.t4_transfer.split=dev", "set split itself"),
        ("includes.t4_transfer.search.candidates=16", "set search itself"),
        ("includes.t4_transfer.envs.aliased_grid.settings.noise=0.3", "experiments.t4_transfer"),
        ("includes.t2_detuor.envs=[]", "Did you mean 't2_detour'"),
        ("mastery=0.9", "includes.t1_latent.mastery"),
    ],
)
def test_a_key_that_would_have_no_effect_is_refused(home, word, advice):
    with pytest.raises(InputError, match=advice):
        only("t4_transfer", word)


def test_a_test_that_drops_the_studys_settings_says_so(home):
    (pairing,) = only("t1_latent", "envs.aliased_grid.settings.aliasing=0.5")
    assert "aliasing" not in pairing.families[""].settings
    assert pairing.notes[-1].endswith("has its usual settings here, not the study's.")


def test_an_included_experiment_gives_agents_the_values_of_its_parent(write, home):
    write("conf/experiment/my_t2.yaml", "# @package _global_\ndefaults: [t2_detour, _self_]")
    write("conf/experiment/mine.yaml", "# @package _global_\nincludes: {my_t2: {}}")

    def settings(name):
        words = [f"experiment={name}", "agents=[dqn]", "envs=[landmark_grid]", "profile=smoke"]
        plan = make_plan(words, home / "conf")
        return plan.entered(plan.pairings[0])["dqn"].config.settings

    assert settings("mine") == settings("t2_detour") != settings("c1_habit")
