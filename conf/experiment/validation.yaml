# @package _global_
# What `tolman validate` runs. An agent is an impostor unless it says which tests it solves.
defaults:
  - override /envs: [aliased_grid]
  - override /agents: [q_learning]

seeds: 5
includes:  # Failing outright takes more cells, the nearer chance lies to the criterion.
  t1_latent: {worlds: 12}
  t2_detour: {worlds: 20}
  t3_shortcut: {worlds: 20}
  t4_transfer: {worlds: 8}
  t5_transitive: {worlds: 30, conditions: all}

profiles:
  smoke:  # The tests keep their own sizes; only the cells are fewer.
    includes:
      t1_latent: {profile: quick, worlds: 4}
      t2_detour: {profile: quick, worlds: 8}
      t3_shortcut: {profile: quick, worlds: 6}
      t4_transfer: {profile: quick, worlds: 4}
      t5_transitive: {profile: quick, worlds: 8, conditions: main}

split: dev
audited: false

agents:
  surveyor:
    _target_: tolman_experiments.validation.surveyor.Surveyor
    solves: [t1_latent, t2_detour, t3_shortcut, t4_transfer]
  orderer:
    _target_: tolman_experiments.validation.orders.Orderer
    solves: [t5_transitive]

  wall_follower: {_target_: tolman_experiments.validation.wanderers.WallFollower}
  novelty_seeker: {_target_: tolman_experiments.validation.wanderers.NoveltySeeker}
  mapless_search: {_target_: tolman_experiments.mapless.MaplessSearch}
  staller: {_target_: tolman_experiments.validation.wanderers.Staller}
  copier: {_target_: tolman_experiments.validation.copier.Copier}
  recaller:
    _target_: tolman_experiments.validation.recall.Recaller
    # attacks: [t1_latent, t2_detour, t3_shortcut, t4_transfer]
    search:
      context: {choice: [0, 1, 2, 3, 4, 8]}
      backoff: {int_uniform: [0, 3]}
      goal_context: {choice: [0, 1, 2, 3, 4, 8]}
      cue: {choice: [both, symbols, exits, nothing]}
      backwards: {choice: [true, false]}
      splice: {choice: [true, false]}
      commit: {choice: [true, false]}
      horizon: {choice: [10, 30, 200]}
      patience: {int_uniform: [1, 3]}
      lead_in: {choice: [avoid, ignore, retrace]}
      habit: {choice: [0, 3, 8]}
      popular: {choice: [true, false]}
      stall: {choice: [0, 1, 5]}
  homer:  # It maps the new world, which is a shortcut only where transfer is asked for.
    _target_: tolman_experiments.validation.homer.Homer
    # attacks: [t4_transfer]
    search:
      caution: {uniform: [1, 3]}
      remoteness: {uniform: [0, 8]}
      climb: {int_uniform: [0, 10]}
  route_list: {_target_: tolman_experiments.validation.route_rules.RouteList}
  win_counter: {_target_: tolman_experiments.validation.orders.WinCounter}

  second_route: &route
    _target_: tolman_experiments.validation.route_rules.RouteRule
    settings: {rule: second}
  longest_route: {<<: *route, settings: {rule: longest}}
  block_depth: {<<: *route, settings: {rule: depth}}
  block_parity: {<<: *route, settings: {rule: parity}}
  block_near_goal: {<<: *route, settings: {rule: remaining}}
  block_by_opening: {<<: *route, settings: {rule: opening}}

  first_heading: &heading
    _target_: tolman_experiments.validation.headings.Heading
    settings: {heading: first}
  last_heading: {<<: *heading, settings: {heading: last}}
  commonest_heading: {<<: *heading, settings: {heading: commonest}}
  against_first: {<<: *heading, settings: {heading: first, opposite: true}}
  against_last: {<<: *heading, settings: {heading: last, opposite: true}}
  against_commonest: {<<: *heading, settings: {heading: commonest, opposite: true}}
