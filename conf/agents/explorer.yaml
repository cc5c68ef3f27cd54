# For Conan: an explorer trained by RLlib's DQN learner, which feeds the abductive reasoner.
explorer:
  _target_: tolman_agents.conan.explorer.Explorer
  needs: [view, question]
  search:
    learning_rate: {log_uniform: [7e-4, 4e-3]}
    discount: {uniform: [0.6, 0.95]}
    imitation_coef: {log_uniform: [0.03, 1]}
    patience: {int_uniform: [20, 60]}
  pace: 0.5  # CPU seconds per 1,000 steps, for dry_run
