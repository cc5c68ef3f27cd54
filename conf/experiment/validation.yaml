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
  route_list: {_target_: tolman_experiments.validation.route_rules.RouteList}
  win_counter: {_target_: tolman_experiments.validation.orders.WinCounter}
  pair_table:
    _target_: tolman_experiments.validation.orders.PairTable
    # attacks: [t5_transitive]
  item_rule:
    _target_: tolman_experiments.validation.orders.ItemRule
    # attacks: [t5_transitive]
    search:
      record: {uniform: [-1, 1]}
      neighbours: {uniform: [-1, 1]}
      familiarity: {uniform: [-1, 1]}
      familiar_neighbours: {uniform: [-1, 1]}
      recency: {uniform: [-1, 1]}
      last_win: {uniform: [-1, 1]}
      primacy: {uniform: [-1, 1]}
      symbol: {uniform: [-1, 1]}
      link: {uniform: [-1, 1]}
      membership: {uniform: [-1, 1]}

  second_route: &route
    _target_: tolman_experiments.validation.route_rules.RouteRule
    settings: {rule: second}
  longest_route: {<<: *route, settings: {rule: longest}}
  block_depth: {<<: *route, settings: {rule: depth}}
  block_parity: {<<: *route, settings: {rule: parity}}
  block_near_goal: {<<: *route, settings: {rule: remaining}}
  block_by_opening: {<<: *route, settings: {rule: opening}}

  run_lengths:
    _target_: tolman_experiments.validation.side_routes.RunLengths
    # attacks: [t2_detour]
    search:
      statistic: {choice: [forward, length, turns, leg]}
      cue: {choice: [forward, length, turns, leg, openings]}
      weight: {choice: [0, 0.5, 1]}
      offset: {int_uniform: [-4, 6]}
      least: {int_uniform: [1, 3]}
      parity: {choice: [false, true]}
  long_branch:
    _target_: tolman_experiments.validation.side_routes.LongBranch
    # attacks: [t2_detour]
    search:
      measure: {choice: [reach, visits]}
      rank: {int_uniform: [0, 3]}
  bypass:
    _target_: tolman_experiments.validation.side_routes.Bypass
    # attacks: [t2_detour]
    search:
      target: {choice: [door, anywhere]}
      backwards: {choice: [false, true]}
      distinct: {choice: [false, true]}
  two_headings:
    _target_: tolman_experiments.validation.headings.TwoHeadings
    # attacks: [t3_shortcut]
    search:
      wall: &direction {choice: [first, second, middle, last_but_one, last, longest, commonest, rarest]}
      wall_turn: {choice: [0, 2]}  # Mirror images are equally likely, so 1 and 3 gain nothing.
      side: *direction
      side_turn: {choice: [0, 2]}

  first_heading: &heading
    _target_: tolman_experiments.validation.headings.Heading
    settings: {heading: first}
  last_heading: {<<: *heading, settings: {heading: last}}
  commonest_heading: {<<: *heading, settings: {heading: commonest}}
  against_first: {<<: *heading, settings: {heading: first, opposite: true}}
  against_last: {<<: *heading, settings: {heading: last, opposite: true}}
  against_commonest: {<<: *heading, settings: {heading: commonest, opposite: true}}

  panel_rule:
    _target_: tolman_experiments.validation.panels.PanelRule
    # attacks: [halma]
    search:
      shunned: {choice: [4, 5, 6, 7, 8, 9, 10]}
      table: {choice: [true, false]}
  walk_reader:
    _target_: tolman_experiments.validation.walks.WalkReader
    # attacks: [conan]
    search:
      length_only: {choice: [false, true]}
