# Samples uniformly among the exits shown.
random:
  _target_: tolman_agents.random.RandomAgent
  bound: lower
  pace: 0  # CPU seconds per 1,000 steps, for dry_run
