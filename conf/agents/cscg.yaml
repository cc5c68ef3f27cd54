# Clone-structured cognitive graph (George et al. 2021), with merging, replanning and schema reuse.
cscg:
  _target_: tolman_agents.cscg.CSCG
  search:
    split: {int_uniform: [2, 4]}
    iterations: {int_uniform: [8, 20]}
    pseudocount: {log_uniform: [2.0e-4, 2.0e-2]}
    patience: {int_uniform: [3, 7]}
    retention: {uniform: [0.2, 0.9]}
    discount: {uniform: [0.85, 0.99]}
    curiosity: {uniform: [0, 0.3]}
  needs: [discrete_actions]
  home: {experiment: t1_latent, env: aliased_grid}
  reproduction: tolman_experiments.validation.reproductions.cscg
  pace: 0.2  # CPU seconds per 1,000 steps, for dry_run
  experiments:
    t2_detour:  # Each picture is a symbol, so it could not tell a known place with a new wall.
      needs: [discrete_actions, discrete_observations]
