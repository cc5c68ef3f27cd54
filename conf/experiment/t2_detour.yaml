# @package _global_
# T2: when the known route is blocked, is the right other one taken?
defaults:
  - override /envs: [aliased_grid]
  - override /agents: [q_learning, dqn, recurrent, transformer, sr, spiking, cscg]

protocol: t2_detour-v1
test:
  _target_: tolman_experiments.t2_detour.Detour
  settings:
    exploration: 60  # recorded steps per place
    runs: 30  # rewarded; enough for one-step learning to carry the reward back to the start
    trials: 2  # each probes both blocks
    recovery: 300  # steps of practice with block B in place
figure: tolman_experiments.figures.RouteChoices

criteria:  # A pass needs the interval's lower end above each.
  main: 0.5
mastery: 0.5  # An agent whose mean mastery is lower has `not_learned`.

profiles:  # values that come with a profile
  smoke: {test: {settings: {exploration: 20, runs: 10, trials: 1, recovery: 50}}}
  full: {envs: [aliased_grid, landmark_grid], test: {settings: {recovery: 2000}}}
