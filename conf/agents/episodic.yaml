# Attention over stored transitions, pre-trained across mazes by imitating the solver.
episodic:
  _target_: tolman_agents.episodic.Episodic
  pretrain: {steps: 200000, checkpoint_every: 100000}  # about 800 updates
  search:  # Each candidate is pre-trained, so search.candidates=1 saves most of a study's time.
    learning_rate: {log_uniform: [5e-3, 2e-2]}
    iterations: {int_uniform: [28, 48]}
    reads_exits: {choice: [false, true]}
  needs: [discrete_actions, discrete_observations]
  home: {experiment: c1_habit, env: landmark_grid, ignores: [updates_per_step]}
  pace: 0.1  # CPU seconds per 1,000 steps, for dry_run
  profiles:
    smoke: {pretrain: {steps: 5000}}
    short: {pretrain: {steps: 40000, checkpoint_every: 5000}, settings: {updates_per_step: 0.025}}
