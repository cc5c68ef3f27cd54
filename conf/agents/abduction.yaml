# For Conan: a reasoner that simulates vandals, and explores while it is unsure.
abduction:
  _target_: tolman_agents.conan.reasoners.Abduction
  needs: [view, question]
  search:
    certainty: {uniform: [0.85, 0.995]}
  pace: 0.08  # CPU seconds per 1,000 steps, for dry_run
