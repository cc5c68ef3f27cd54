"""The players of one game: their files, and the addresses that only they know."""

import hmac
import secrets
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tolman.errors import InputError
from tolman.play.design import Design
from tolman.play.session import FreeSession, Session
from tolman.play.sitting import Sitting
from tolman.storage.files import write_atomically
from tolman.storage.plays import FreePlay, Heading, Play, folded, load_play, play_text
from tolman_experiments.console import Round
from tolman_experiments.seeds import Seeds

ANONYMOUS = "anonymous"
MAX_NAME = 100


class RefusedNameError(InputError):
    """Its message is for whoever gave the name."""


class Lab(ExitStack, ABC):
    """Closing it saves what is unsaved, and lets another server take its players.

    A player's `token`, the secret part of their address, is derived from the file `.secret` in
    `folder`. So it outlasts a restart, and is in no play file.

    Args:
        folder: That of the game's play files.
        about: The fields of a file's heading that all players share.
        seed: The one that all players get, if any.
    """

    def __init__(self, folder: Path, about: dict[str, Any], seed: int | None) -> None:
        super().__init__()
        self.folder, self.about, self.seed = folder, about, seed
        self.sessions: dict[str, Session] = {}
        self.lock = threading.RLock()
        (folder / ".locks").mkdir(parents=True, exist_ok=True)
        with self._folder_lock():
            (kept := folder / ".secret").touch(0o600)
            if not kept.read_bytes():
                kept.write_text(secrets.token_hex())
            self._secret = kept.read_bytes()

    def token(self, name: str) -> str:
        return hmac.new(self._secret, name.encode(), "sha256").hexdigest()[:32]

    def admit(self, player: str) -> str:
        """Resume the player's latest play of this kind or start one, and return its token.

        Raises:
            InputError: If it cannot be resumed or begun, or another server has it.
        """
        if not player.isprintable():
            raise RefusedNameError(f"a name cannot hold a line break or a control code: {player!r}")
        with self.lock, self._folder_lock():
            return self._admit(player)

    def find(self, token: str) -> Session | None:
        return self.sessions.get(token)

    @abstractmethod
    def _admit(self, player: str) -> str: ...

    def _serve(self, token: str, player: str, session: Callable[[], Session]) -> str:
        """The session is opened only once no other server can write its file."""
        if token not in self.sessions:
            name = self.token(f"lock of {token}")
            lock = FileLock(self.folder / ".locks" / name, timeout=0, thread_local=False)
            try:
                with ExitStack() as held:
                    held.enter_context(lock)
                    self.sessions[token] = session()
                    self.push(held.pop_all())
            except Timeout:
                raise InputError(f"{player} is being served by another `tolman play`") from None
            self.callback(self.sessions[token].save)
        return token

    def _plays(self, *, all_games: bool = False) -> Iterator[tuple[Path, Play | FreePlay]]:
        paths = self.folder.parent.glob("*/*.json") if all_games else self.folder.glob("*.json")
        return ((path, load_play(path)) for path in sorted(paths))

    def _is_alike(self, play: Heading) -> bool:
        return play.model_dump(include=set(self.about)) == self.about

    def _new_file(self) -> tuple[Path, str]:
        """Return its path, in which no name has a part, and the time."""
        now = datetime.now(UTC)
        name = f"{now:%Y-%m-%d-%H%M%S}-{secrets.token_hex(4)}.json"
        return self.folder / name, now.isoformat(timespec="seconds")

    def _folder_lock(self) -> FileLock:
        return FileLock(self.folder / ".locks" / "folder")


class FreeLab(Lab):
    """Free play. Without a name or a seed, nothing says whose play to resume, so none is."""

    def __init__(
        self,
        folder: Path,
        about: dict[str, Any],
        seed: int | None,
        new_round: Callable[[Seeds], Round],
    ) -> None:
        super().__init__(folder, about, seed)
        self.new_round = new_round

    def _admit(self, player: str) -> str:
        known = self.seed is not None or player != ANONYMOUS
        own = [
            (path, play)
            for path, play in (self._plays() if known else ())
            if isinstance(play, FreePlay) and self._is_alike(play)
            if play.player == player and self.seed in (None, play.seed)
        ]
        if own:  # The first release began a new file at each start. The longest has seen most.
            latest = [(path, play) for path, play in own if play.seed == own[-1][1].seed]
            path, play = max(reversed(latest), key=lambda item: len(item[1].episodes))
        else:
            path, started = self._new_file()
            seed = secrets.randbelow(10**6) if self.seed is None else self.seed
            play = FreePlay(**self.about, player=player, started=started, seed=seed)
        token = self.token(play.model_dump_json(include={"player", "seed", *self.about}))
        return self._serve(token, player, lambda: FreeSession(path, play, self.new_round))


class TestLab(Lab):
    """Sittings at a test. Once it is `open`, people can `join` under names of their own.

    `earlier` has the file and the player for each token from before this start.
    """

    __test__ = False

    def __init__(
        self, folder: Path, about: dict[str, Any], seed: int | None, design: Design
    ) -> None:
        super().__init__(folder, about, seed)
        self.design, self.door = design, ""
        self.plan = {"seeds": design.seeds, "worlds": design.worlds}
        self.earlier: dict[str, tuple[Path, str]] = {}
        self.on_join: Callable[[str, str], None] = lambda player, token: None

    def open(self) -> str:
        """Let people join, and those who did come back. Return the token of the page to join at."""
        alike = ((path, play) for path, play in self._plays() if self._is_alike(play))
        self.earlier = {self.token(path.name): (path, play.player) for path, play in alike}
        self.door = self.token("the door")
        return self.door

    def join(self, name: str) -> str:
        """As `admit`, but refuse a name that is taken, however it is written."""
        if not 0 < len(name := name.strip()) <= MAX_NAME:
            raise RefusedNameError(f"a name has 1 to {MAX_NAME} characters")
        with self.lock:
            if any(folded(play.player) == folded(name) for _, play in self._plays()):
                raise RefusedNameError(
                    "that name is taken. If it is yours, go back to your own address, or ask for it"
                )
            self.on_join(name, token := self.admit(name))
            return token

    def find(self, token: str) -> Session | None:
        if token in self.earlier and token not in self.sessions:
            with self.lock:
                self._resume(*self.earlier[token])
        return super().find(token)

    def notices(self, players: Collection[str]) -> Iterator[str]:
        """Name each unfinished sitting, of these players or of anyone, that began otherwise."""
        asked = self.about | self.plan | ({} if self.seed is None else {"seed": self.seed})
        for path, play in self._plays():
            if isinstance(play, FreePlay) or play.finished:
                continue
            began = play.model_dump(include=set(asked)) | play.plan
            changes = "; ".join(_changes(began, asked))
            if changes and (not players or play.player in players):
                is_served = self.token(path.name) in self.sessions.keys() | self.earlier.keys()
                fate = "goes on as it began" if is_served else "is kept, but not served now"
                yield f"The unfinished sitting of {play.player} {fate}: {changes}."

    def _admit(self, player: str) -> str:
        plays = [(path, p) for path, p in self._plays(all_games=True) if isinstance(p, Play)]
        alike = [(path, play) for path, play in plays if self._is_alike(play)]
        own = [(path, play) for path, play in alike if play.player == player]
        for path, play in sorted(own, key=lambda item: -item[1].sitting):
            if self.seed in (None, play.seed):
                return self._resume(path, player)
        before = [play for _, play in plays if folded(play.player) == folded(player)]
        names = {play.player for play in before if play.game == self.about["game"]}
        if names and player not in names:
            raise RefusedNameError(
                f"the name {player!r} is taken, as {min(names)!r}. Write it so for the same "
                "person, and choose another for someone else"
            )
        number = own[0][1].number if own else max((p.number + 1 for _, p in alike), default=0)
        seed = number % self.design.seeds if self.seed is None else self.seed
        met = {name for play in before for world in play.worlds for name in world.fingerprints}
        path, started = self._new_file()
        play = Play(
            **self.about,
            player=player,
            started=started,
            seed=seed,
            number=number,
            plan=self.plan,
            sitting=1 + sum(earlier.game == self.about["game"] for earlier in before),
            worlds=self.design.deal(self.about["split"], seed, number, met),
        )
        write_atomically(path, play_text(play))
        return self._resume(path, player)

    def _resume(self, path: Path, player: str) -> str:
        def sitting() -> Sitting:
            play = load_play(path)
            assert isinstance(play, Play)
            return Sitting(path, play, self.design)

        return self._serve(self.token(path.name), player, sitting)


def _changes(began: dict[str, Any], asked: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, old in began.items():
        if isinstance(old, dict) and isinstance(new := asked.get(key), dict):
            yield from _changes(dict.fromkeys(new) | old, new, f"{prefix}{key}.")
        elif old != asked.get(key):
            yield f"it has {prefix}{key}={old}, not {asked.get(key)}"
