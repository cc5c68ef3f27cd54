# @package _global_
# T1: is what was learned without reward used once a goal appears?
defaults:
  - override /envs: [aliased_grid]
  - override /agents: [q_learning, dqn, recurrent, dyna_q, sr, cml, cscg]

protocol: t1_latent-v2
test:
  _target_: tolman_experiments.t1_latent.LatentLearning
  settings:
    exploration: 60  # recorded steps per place
    probes: 8
    recovery: 300  # steps of practice with the goal in place
    patches: true  # no recording links a start with the goal

criteria:  # gains over four references on the same cells
  main-other_world: 0.2
  main-fresh: 0.2
  main-mapless: 0.2
  main-recall: 0.1  # It is told its true place, which leaves a perfect map a gain of only 0.4.
mastery: 0.5

profiles:
  smoke: {test: {settings: {exploration: 30, probes: 2, recovery: 100}}}
  short:
    envs: [landmark_grid]
    test: {settings: {exploration: tour, brief: true, probes: 6, recovery: 0}}
  full: {envs: [aliased_grid, landmark_grid], test: {settings: {recovery: 2000}}}

protocols:
  t1_latent-v1:
    test: {settings: {patches: null}}
    criteria: {main-recall: null}
    caveat: >-
      An agent without a map passes this version. It matches its last steps against the recorded
      walk, and takes the action that came soonest before something like the goal.
