# A feed-forward, duelling, double DQN with prioritised replay, trained by RLlib's learner.
dqn:
  _target_: tolman_agents.dqn.DQN
  search:
    learning_rate: {log_uniform: [1e-3, 1e-2]}
    live_share: {log_uniform: [0.1, 0.7]}
    discount: {uniform: [0.9, 0.97]}
    epsilon: {uniform: [0.05, 0.3]}
    history: {choice: [0, 2]}  # None finds shorter routes; some resists aliasing.
    n_step: {choice: [1]}  # Longer returns also value the random steps of a walk.
    priority_exponent: {uniform: [0.1, 0.7]}
    target_update_interval: {int_uniform: [3, 8]}
  needs: [finite_actions]
  home: {experiment: c1_habit, env: landmark_grid}
  pace: 0.45  # CPU seconds per 1,000 steps, for dry_run
  experiments:
    t1_latent:  # One run shows the goal, and only its last steps lead straight there.
      settings: {return_discount: 0.8, updates_per_step: 0.2}
    t2_detour:  # Dozens of runs show the route, so few updates master it. Live ones are fewer, and larger.
      settings:
        updates_per_step: 0.07
        min_steps: 2000
        vision_factor: 2
        update_every: 8
        live_share: 1
      search:
        live_share: {log_uniform: [0.2, 1]}
      pace: 0.3
    t4_transfer:
      settings: {return_discount: 0.8}
    halma:  # 256 actions, thousands of panels, and rewards all along the way
      settings:
        hidden_size: 128
        discount: 0.6
        history: 0
        n_step: 1
        imitation_coef: 0.1
        self_imitation_coef: 0
        rewarded_share: 0
        weight_decay: 0.3
        target_update_interval: 10
        updates_per_step: 0.35
        update_every: 16
      search:
        discount: {uniform: [0.4, 0.8]}
        history: {choice: [0]}
        n_step: {choice: [1, 2]}
        target_update_interval: {int_uniform: [5, 25]}
        imitation_coef: {log_uniform: [0.03, 0.5]}
        weight_decay: {log_uniform: [0.1, 1]}
      pace: 3
