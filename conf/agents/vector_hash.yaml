# Vector-HaSH (Chandra et al. 2025), with a planner of ours. It is given the geometry of a grid.
vector_hash:
  _target_: tolman_agents.vector_hash.VectorHaSH
  search:
    neurons: {choice: [400, 1000, 2000]}  # Recall is exact for up to this many places.
    threshold: {uniform: [0.25, 1.5]}
    doubt: {log_uniform: [0.01, 0.2]}
    caution: {uniform: [1, 4]}
  needs: [discrete_actions, discrete_observations, compass]  # An action must be one shift everywhere.
  home: {experiment: t3_shortcut, env: aliased_grid}
  reproduction: tolman_experiments.validation.reproductions.vector_hash
  pace: 0.06  # CPU seconds per 1,000 steps, for dry_run
  experiments:
    t2_detour:  # Rungs differ in few symbols. With more doubt, it stores one on top of another.
      settings: {doubt: 0.002}
      search: {doubt: {log_uniform: [0.0005, 0.01]}}
    scaling:  # The largest maze has 1,681 places.
      settings: {neurons: 2000}
      search: {neurons: {choice: [2000, 2500]}}
