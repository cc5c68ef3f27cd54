# For Conan: a small transformer that learns to answer from the solved cases.
transformer_reasoner:
  _target_: tolman_agents.conan.transformer.Reasoner
  needs: [view, question]
  search:
    learning_rate: {log_uniform: [1e-3, 6e-3]}
    weight_decay: {log_uniform: [0.05, 1]}
  pace: 0.3  # CPU seconds per 1,000 steps, for dry_run
