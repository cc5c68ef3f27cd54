"""`tolman play`: an experiment's game, in a browser."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from tolman.config import files as config_files
from tolman.config.compose import compose
from tolman.config.schema import Config
from tolman.config.targets import find_class
from tolman.core.constructors import build
from tolman.errors import InputError, suggest
from tolman.planning.components import identify
from tolman.planning.request import checked_config
from tolman.play.server import Console
from tolman.play.session import PlaySession
from tolman_experiments.console import Round
from tolman_experiments.seeds import Seeds


def play(session: PlaySession, port: int) -> None:
    try:
        console = Console(session, port)
    except (OSError, OverflowError) as error:
        raise InputError(f"--port: cannot use {port}: {error}") from None
    with console, suppress(KeyboardInterrupt):
        print(f"Play at http://127.0.0.1:{console.server_port}")
        print(f"Each move is saved in {session.path}. Ctrl-C ends it.", flush=True)
        console.serve_forever()


def start_session(
    game: str, overrides: Sequence[str], config_dir: Path | None, player: str, seed: int | None
) -> PlaySession:
    config = _game_config(game, overrides, config_dir)
    assert config.play is not None
    if len(config.envs) != 1:
        raise InputError("envs: a game is played in one")
    ((name, env),) = config.envs.items()
    _, family = identify(env, f"envs.{name}")
    kind = find_class(config.play, "play", Round)
    seed, now = secrets.randbelow(10**6) if seed is None else seed, datetime.now(UTC)
    about = {
        "game": game,
        "player": player,
        "started": now.isoformat(timespec="seconds"),
        "split": config.split,
        "seed": seed,
        "settings": family.settings,
    }
    file = f"{now:%Y-%m-%d-%H%M%S}-{secrets.token_hex(2)}.json"
    path = config.output_dir / "play" / game / file
    try:
        new_round = partial(kind, build(family))
        return PlaySession(new_round, Seeds(config.split, seed, 0), path, about)
    except ValueError as error:
        raise InputError(f"{game} cannot be played on {name}: {error}") from None


def _game_config(game: str, overrides: Sequence[str], config_dir: Path | None) -> Config:
    with config_files.merged(config_dir) as folder:
        files = sorted((folder / "experiment").glob("*.yaml"))
        games = [file.stem for file in files if "\nplay:" in file.read_text("utf-8")]
        if game not in games:
            raise InputError(f"there is no game '{game}'. {suggest(game, games)}")
        own = [f"experiment={game}", "agents=[]", "split=dev"]
        return checked_config(compose([*own, *overrides], folder))
