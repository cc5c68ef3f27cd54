# A small causal transformer with replay, which learns action values and next-step prediction.
transformer:
  _target_: tolman_agents.transformer.Transformer
  search:
    learning_rate: {log_uniform: [1.5e-3, 8e-3]}
    live_share: {log_uniform: [0.1, 0.5]}
    discount: {uniform: [0.88, 0.98]}
    td_lambda: {uniform: [0, 0.9]}  # Low finds shorter routes; high resists aliasing.
    prediction_weight: {log_uniform: [1e-3, 2e-2]}
    priority_exponent: {uniform: [0.1, 0.5]}
  needs: [finite_actions]
  home: {experiment: c2_memory, env: landmark_grid}
  pace: 0.75  # CPU seconds per 1,000 steps, for dry_run
  experiments:
    t1_latent:  # One run shows the goal, and only its last steps lead straight there.
      settings: {return_discount: 0.8}
    t4_transfer:
      settings: {return_discount: 0.8}
    t2_detour:  # Dozens of runs show the route, so few updates master it. Live ones are fewer, and larger.
      settings:
        updates_per_step: 0.02
        min_steps: 5000
        vision_factor: 3.5
        update_every: 16
        live_share: 0.4
      search:
        live_share: {log_uniform: [0.2, 1]}
      pace: 0.35
    halma:
      settings:
        hidden_size: 64
        discount: 0.6
        td_lambda: 0
        imitation_coef: 0.1
        self_imitation_coef: 0
        rewarded_share: 0
        weight_decay: 0.3
        context_length: 7
        updates_per_step: 0.25
        update_every: 32
      search:
        discount: {uniform: [0.4, 0.8]}
        td_lambda: {uniform: [0, 0.5]}
        imitation_coef: {log_uniform: [0.03, 0.5]}
        weight_decay: {log_uniform: [0.1, 1]}
      pace: 5
