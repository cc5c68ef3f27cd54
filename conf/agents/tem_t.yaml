# The Tolman-Eichenbaum Machine as a transformer (Whittington et al. 2022), with a planner of ours.
tem_t:
  _target_: tolman_agents.tem_t.TEMt
  search:
    width: {choice: [12, 16, 24]}
    gain: {log_uniform: [0.05, 0.4]}
    window: {choice: [48, 64, 96]}
    learning_rate: {log_uniform: [4.0e-3, 2.0e-2]}
    weight_decay: {log_uniform: [0.3, 4]}
    discount: {uniform: [0.85, 0.99]}
  needs: [discrete_actions, discrete_observations, compass]  # An action must be one shift everywhere.
  home: {experiment: t4_transfer, env: aliased_grid}
  reproduction: tolman_experiments.validation.reproductions.tem_t
  pace: 1.4  # CPU seconds per 1,000 steps, for dry_run
