"""Which observations count as the same state."""

import numpy as np

from tolman_agents.tabular.states import TRUSTED_AFTER, States


def view(symbol, *exits):
    return {"symbol": symbol, "exits": np.array(exits)}


def test_a_landmark_with_changed_exits_is_the_same_state():
    states = States()
    for _ in range(TRUSTED_AFTER):
        states.identify(view(7, 1, 1))
    assert [states.identify(view(7, 1, 0)), states.identify(view(8, 1, 0))] == [0, 1]


def test_exits_tell_states_apart_where_symbols_are_shared():
    states = States()
    for _ in range(TRUSTED_AFTER):
        assert [states.identify(view(7, 1, 1)), states.identify(view(7, 0, 1))] == [0, 1]
    assert states.identify(view(7, 1, 0)) == 2
