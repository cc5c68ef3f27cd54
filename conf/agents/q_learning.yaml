# Tabular Q-learning, without replay. Tuning adds eligibility traces.
q_learning:
  _target_: tolman_agents.q_learning.QLearning
  search:
    learning_rate: {log_uniform: [0.05, 1]}
    discount: {uniform: [0.7, 0.99]}
    epsilon: {uniform: [0.05, 0.4]}
    td_lambda: {uniform: [0.5, 0.95]}
    history: {choice: [1, 2, 5, 6]}  # The defaults have none; the next two try a short and a long one.
  needs: [discrete_actions]
  home: {experiment: c1_habit, env: landmark_grid}
  pace: 0.01  # CPU seconds per 1,000 steps, for dry_run
