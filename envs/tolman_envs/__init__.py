"""Worlds, their generators, and Gymnasium environments over them.

Importing this package registers the environments, and loads neither Ray nor torch.
"""

import gymnasium

for _name, _maker, _settings in (
    ("AliasedGrid", "grid_env", {"symbols": 2}),
    ("LandmarkGrid", "grid_env", {"symbols": None}),
    ("GrowingMaze", "grid_env", {"side": 15}),
    ("Relational", "RelationalEnv", {}),
    ("Series", "SeriesEnv", {}),
):
    gymnasium.register(
        f"tolman/{_name}-v0",
        f"tolman_envs.registered:{_maker}",
        max_episode_steps=2000,
        kwargs=_settings,
    )

for _name, _maker in (("Halma", "halma.game:HalmaEnv"), ("Conan", "conan.game:ConanEnv")):
    gymnasium.register(f"tolman/{_name}-v0", f"tolman_envs.{_maker}")
    gymnasium.register(f"tolman/{_name}Visual-v0", f"tolman_envs.{_maker}", kwargs={"visual": True})
