"""The mazes that single tests build for themselves."""
