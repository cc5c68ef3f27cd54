# A feed-forward, duelling, double DQN with prioritised replay, trained by RLlib's learner.
dqn:
  _target_: tolman_agents.dqn.DQN
  search:
    learning_rate: {log_uniform: [1e-3, 1e-2]}
    live_share: {log_uniform: [0.1, 1]}
    discount: {uniform: [0.85, 0.98]}
    epsilon: {uniform: [0.05, 0.3]}
    n_step: {choice: [1, 2, 8]}  # Short returns find shorter routes; long ones resist aliasing.
    priority_exponent: {uniform: [0.1, 0.7]}
    target_update_interval: {int_uniform: [5, 25]}
  needs: [finite_actions]
  home: {experiment: c1_habit, env: landmark_grid}
  pace: 0.6  # CPU seconds per 1,000 steps, for dry_run
  experiments:
    halma:  # 256 actions, thousands of panels, and rewards all along the way
      settings:
        hidden_size: 128
        discount: 0.6
        n_step: 1
        imitation_coef: 0.1
        weight_decay: 0.3
        updates_per_step: 0.35
        update_every: 16
      search:
        discount: {uniform: [0.4, 0.8]}
        n_step: {choice: [1, 2]}
        imitation_coef: {log_uniform: [0.03, 0.5]}
        weight_decay: {log_uniform: [0.1, 1]}
      pace: 3
