# @package _global_
# T4: does a known layout help when every place looks new?
defaults:
  - override /envs: [aliased_grid]
  - override /agents: [q_learning, dqn, recurrent, cscg, tem_t]

protocol: t4_transfer-v2
test:
  _target_: tolman_experiments.t4_transfer.Transfer
  settings:
    exploration: 60  # recorded steps per place, in each earlier world
    series: 1  # earlier worlds
    symbols: 16  # per world, in families whose places share symbols
    run: 40  # steps to the goal, with the new symbols
    probes: 8
    recovery: 300  # steps of practice with the new symbols
    homing: true  # a reference that makes the best of the new world alone
figure: tolman_experiments.figures.LearningSet

criteria:  # Another layout can mislead as well as help, hence a fresh agent too.
  main-other_layout: 0.2
  main-fresh: 0.2
  main-mapless: 0.2
  main-homing: 0.2
mastery: 0.5

profiles:
  smoke: {test: {settings: {exploration: 30, probes: 2, recovery: 100}}}
  full: {envs: [aliased_grid, landmark_grid], test: {settings: {series: 4, recovery: 2000}}}

protocols:
  t4_transfer-v1:
    test: {settings: {homing: null}}
    criteria: {main-homing: null}
    caveat: >-
      An agent that transfers nothing can pass this version. It homes on the goal from what the new
      world shows, and stalls in its control arms.
