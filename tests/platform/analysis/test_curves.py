import pandas as pd

from tolman.analysis.curves import practice_curves, training_curves

CELLS = pd.DataFrame({"seed": [0, 1], "world": 0})


def test_one_lucky_episode_of_one_cell_is_no_curve():
    episodes = pd.DataFrame(
        {"seed": [0, 1, 0], "world": 0, "step": [10, 140, 150], "score": [0.8, 0, 0]}
    )
    assert practice_curves(episodes, CELLS).mean(axis=1).to_dict() == {140: 0.4, 150: 0}
    assert practice_curves(episodes[episodes.seed == 0], CELLS).empty


def test_bins_are_merged_by_their_counts():
    logged = pd.DataFrame({"step": [1001, 1002, 1040], "value": [1, 4, 2], "count": [2, 1, 5]})
    curve = training_curves(logged.assign(seed=0, world=0)).mean(axis=1)
    assert curve.to_dict() == dict.fromkeys(range(1002, 1041, 2), 2)
