"""Writes a seeded set of Conan's questions as JSON Lines."""

import argparse
import json
import signal
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tolman_envs.conan.cases import sample_case
from tolman_envs.sampling import Split


def questions(count: int, seed: int, split: Split) -> Iterator[dict[str, Any]]:
    """Yield `count` questions. A longer set extends a shorter one with the same seed.

    Passing a question's own `seed` to the environment's `reset` gives its case.
    """
    for own in np.random.default_rng(seed).integers(2**52, size=count).tolist():
        case = sample_case(np.random.default_rng(own), split)
        yield {
            "format": 1,
            "split": split,
            "seed": own,
            "scene": case.scene.fingerprint,
            "category": case.question.template.category,
            "template": case.question.name,
            "question": case.question.template.text,
            "choices": case.question.choices,
            "tokens": case.question.tokens().tolist(),
            "answer": case.answer,
            "decidable": case.decidable,
        }


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m tolman_envs.conan.export", description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    options = parser.parse_args(arguments)
    if options.count < 1 or options.seed < 0:
        parser.error("--count must be 1 or more, and --seed 0 or more")
    sys.stdout.writelines(f"{json.dumps(line)}\n" for line in questions(**vars(options)))


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # End quietly before `head`.
    main()
