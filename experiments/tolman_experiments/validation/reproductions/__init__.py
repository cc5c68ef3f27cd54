"""Published results that the comparators must reproduce.

An agent's config names its module here under `reproduction`. The module defines `quick()`, and
may define `slow()`: each yields findings, and gives the same ones every time. Its `version`
rises whenever a check changes.
"""
