# Place cells that learn a map by STDP (Bono et al. 2023), and plan by a wave of spikes (Ponulak and
# Hopfield 2013).
spiking:
  _target_: tolman_agents.spiking.Spiking
  search:
    dwell: {uniform: [220, 400]}  # milliseconds per step
    learning_rate: {log_uniform: [1.0e-3, 6.0e-3]}
    threshold: {uniform: [0.2, 0.5]}
    retention: {uniform: [0.5, 1]}
    fatigue: {log_uniform: [0.5, 30]}  # milliseconds
    epsilon: {uniform: [0, 0.2]}
    history: {choice: [1, 2, 5, 6]}  # The defaults have none; the next two try a short and a long one.
  needs: [discrete_actions, discrete_observations]  # A block would make a known picture a new state.
  home: {experiment: t2_detour, env: landmark_grid}
  reproduction: tolman_experiments.validation.reproductions.spiking
  pace: 0.02  # CPU seconds per 1,000 steps, for dry_run
