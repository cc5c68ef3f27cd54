# @package _global_
# Score, exploration needed and CPU time against the size of the maze.
defaults:
  - override /envs: [growing_maze]
  - override /difficulty: scaling
  - override /agents: [q_learning, sr, cscg, vector_hash]

protocol: scaling-v1
test:
  _target_: tolman_experiments.scaling.Scaling
  settings:
    exploration: 60  # recorded steps per place in `main`; the other conditions halve it in turn
    probes: 8
    recovery: 0
    enough: 0.8  # the score at which a maze counts as solved

conditions: all
columns: [exploration_needed]
note: >-
  exploration_needed is in steps per place, and counts only the cells that were solved. It cannot
  fall under the least that is tried, a sixteenth of the exploration.
