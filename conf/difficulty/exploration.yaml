# Ever less of the reward-free exploration is shown.
name: exploration
setting: explored
levels: [1, 0.5, 0.25, 0.125, 0.0625]  # shares of test.settings.exploration
falling: true  # Lower levels are harder.
