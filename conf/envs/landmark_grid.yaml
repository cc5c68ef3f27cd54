# The layouts of aliased_grid, with a symbol of its own at each place.
landmark_grid:
  _target_: tolman_envs.families.Grids
  settings:
    side: 7  # places
    symbols: null
  profiles:
    short: {settings: {side: 6}}
