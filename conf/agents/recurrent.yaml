# An LSTM actor-critic with replay, trained by the V-trace loss of RLlib's IMPALA learner.
recurrent:
  _target_: tolman_agents.recurrent.Recurrent
  search:
    learning_rate: {log_uniform: [2e-3, 8e-3]}
    live_share: {log_uniform: [0.1, 0.6]}
    discount: {uniform: [0.9, 0.97]}
    entropy_coef: {log_uniform: [2e-4, 5e-3]}
    value_coef: {log_uniform: [1, 10]}
    priority_exponent: {uniform: [0.2, 0.8]}
    imitation_coef: {log_uniform: [1e-3, 3e-2]}
  needs: [finite_actions]
  home: {experiment: c2_memory, env: landmark_grid}
  pace: 0.6  # CPU seconds per 1,000 steps, for dry_run
  experiments:
    t1_latent:  # One run shows the goal, and only its last steps lead straight there.
      settings: {return_discount: 0.8}
    t4_transfer:
      settings: {return_discount: 0.8}
    t2_detour:  # Dozens of runs show the route, so few updates master it. Live ones are fewer, and larger.
      settings:
        updates_per_step: 0.025
        min_steps: 5000
        vision_factor: 3
        update_every: 16
        live_share: 0.8
      search:
        live_share: {log_uniform: [0.2, 1]}
      pace: 0.3
    t3_shortcut:  # Dozens of runs show the route here too.
      settings: {updates_per_step: 0.08}
    halma:
      settings:
        hidden_size: 96
        learning_rate: 5e-3
        live_share: 0.5
        discount: 0.6
        probe_temperature: 1
        imitation_coef: 1
        self_imitation_coef: 0
        rewarded_share: 0
        weight_decay: 0.3
        unroll_length: 16
        batch_size: 12
        updates_per_step: 0.2
        update_every: 32
      search:
        learning_rate: {log_uniform: [1.5e-3, 8e-3]}
        live_share: {log_uniform: [0.1, 1]}
        discount: {uniform: [0.4, 0.8]}
        imitation_coef: {log_uniform: [0.3, 3]}
        weight_decay: {log_uniform: [0.1, 1]}
      pace: 4
