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
