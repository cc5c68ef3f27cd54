# @package _global_
# A valid comparison on a laptop.
seeds: 5
worlds: 4  # per seed. Intervals keep their coverage from 20 cells on.
search:  # hyperparameter tuning, with the same budget for every agent
  candidates: 4  # per tunable agent, the first being its default hyperparameters
  cells: 3  # development cells per candidate
conditions: main  # with the controls that its criteria need; or `all`, or a list
audited: true
