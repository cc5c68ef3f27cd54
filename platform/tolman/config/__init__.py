"""From YAML files and overrides to a checked config: Hydra, the schema and `_target_`s."""
