"""The command line. Each command's docstring is its --help, and its imports wait until it runs."""

import atexit
import gc
import inspect
import sys
from argparse import Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from pathlib import Path

from tolman.cli.interrupts import interruptible
from tolman.errors import InputError, suggest

DONE, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130

_INFO = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, by default that of `sys.argv`, and return its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    summaries = [f"  {name:10}{str(c.__doc__).splitlines()[0]}" for name, c in COMMANDS.items()]
    about = "Does your agent build a cognitive map, or only habits?\n\ncommands:"
    parser = _parser("tolman", "\n".join([about, *summaries]))
    parser.add_argument("command", help="one of those above; each has a --help of its own")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    if words[:1] in (["-sc"], ["--shell-completion"]):  # As Hydra's script for the shell calls it.
        words.insert(0, "run")
    name = parser.parse_args(words[:1]).command
    try:
        if name not in COMMANDS:
            raise InputError(f"there is no command '{name}'. {suggest(name, COMMANDS)}")
        with interruptible():
            return COMMANDS[name](_parser(f"tolman {name}", COMMANDS[name].__doc__), words[1:])
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        atexit.register(gc.freeze)  # Python's last collection would take a quarter of the time.
        return BAD_INPUT
    except OSError as error:
        print(f"Error: {error}. Finished cells are kept for the next run.", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        print("Interrupted. Finished cells are kept: the same command resumes.", file=sys.stderr)
        return INTERRUPTED


class _Version(Action):
    """Looks the version up only when it is asked for."""

    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"tolman {version('tolman')}")
        parser.exit()


def _parser(program: str, help_text: str | None) -> ArgumentParser:
    description = inspect.cleandoc(help_text or "")
    return ArgumentParser(program, None, description, formatter_class=RawDescriptionHelpFormatter)


def _parse_with_overrides(parser: ArgumentParser, words: list[str]) -> Namespace:
    parser.add_argument(
        "overrides", nargs="*", default=[], metavar="KEY=VALUE", help="Hydra overrides"
    )
    parser.add_argument(
        "--config-dir", "-cd", type=Path, metavar="DIR", help="a folder of your own YAML configs"
    )
    return parser.parse_intermixed_args(words)


def _run(parser: ArgumentParser, words: list[str]) -> int:
    """Run a study, or resume it.

    examples:
      tolman run experiment=t2_detour
      tolman run experiment=t2_detour profile=smoke cluster=inline
      tolman run experiment=battery dry_run=true
      tolman run experiment=t1_latent 'agents=[cscg,dqn]' seeds=10 worlds=8
      tolman run experiment=t2_detour +agents.mine._target_=my_module.MyAgent
      tolman run -m experiment=t2_detour test.settings.exploration=15,30,60
      tolman run -m 'experiment=glob(t*)' hydra/launcher=joblib
      tolman run experiment=t2_detour profile=full --cfg job
      eval "$(tolman run -sc install=bash)"

    exit status: 0 done, 1 a cell or an audit check failed, 2 bad input, 130 interrupted
    """
    add, only = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    only("--multirun", "-m", action="store_true", help="a study for each combination of KEY=A,B")
    only("--run", "-r", action="store_true", help="one study, which is the default")
    only("--cfg", "-c", choices=["job", "hydra", "all"], help="show the values in force, and stop")
    only("--info", "-i", nargs="?", const="all", choices=_INFO, help="show how they are composed")
    only("--shell-completion", "-sc", action="store_true", help="with install=bash, zsh or fish")
    only("--hydra-help", action="store_true", help="show Hydra's own help")
    add("--resolve", action="store_true", help="with --cfg: resolve interpolations")
    add("--package", "-p", metavar="KEY", help="with --cfg: show only this key")
    add("--config-name", "-cn", metavar="NAME", help="a primary config of your own, in DIR")
    add("--config-path", "-cp", dest="config_dir", type=Path, metavar="DIR", help="as --config-dir")
    options = _parse_with_overrides(parser, words)

    from tolman.cli.launch import launch

    return DONE if launch(options, parser) else FAILED


def _list(parser: ArgumentParser, words: list[str]) -> int:
    """Show the experiments, worlds and agents."""
    parser.add_argument("--config-dir", "-cd", type=Path, metavar="DIR", help="your own configs")
    options = parser.parse_args(words)

    from tolman.cli.listing import print_listing

    print_listing(options.config_dir)
    return DONE


def _check(parser: ArgumentParser, words: list[str]) -> int:
    """Check in seconds that an agent implements the interface correctly.

    examples:
      tolman check my_module.MyAgent
      tolman check my_module.MyAgent experiment=t5_transitive agents.mine.settings.depth=2
      tolman check mine --config-dir conf
    """
    parser.add_argument("agent", metavar="AGENT", help="module.Class, or a configured agent")
    options = _parse_with_overrides(parser, words)

    from tolman.planning.request import make_plan

    name = "mine" if "." in options.agent else options.agent
    defaults = ["experiment=t2_detour", f"agents=[{name}]"]
    if name != options.agent:
        defaults.append(f"+agents.mine._target_={options.agent}")
    overrides = [*defaults, *options.overrides, "split=dev", "audited=false"]
    plan = make_plan(overrides, options.config_dir)

    from tolman.cli.check import check

    passed = check(plan, name, options.agent)
    if not any(word.startswith("experiment=") for word in options.overrides):
        print("Other tests give other observations. Add experiment=battery, halma or conan.")
    return DONE if passed else FAILED


def _report(parser: ArgumentParser, words: list[str]) -> int:
    """Rebuild a study's report, or join several studies, and people's play, into one."""
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a study's folder, or one of play files"
    )
    parser.add_argument(
        "--output", type=Path, metavar="DIR", help="by default the one study's folder, or ./report"
    )
    options = parser.parse_intermixed_args(words)

    from tolman.cli.report import report

    report(options.paths, options.output)
    return DONE


def _ui(parser: ArgumentParser, words: list[str]) -> int:
    """Open MLflow's UI on the store of a study."""
    parser.add_argument(
        "path", nargs="?", type=Path, default=Path("runs"), help="an output_dir, or a study in it"
    )
    parser.add_argument("--port", type=int, default=5000)
    options = parser.parse_args(words)

    from tolman.cli.ui import serve

    serve(options.path, options.port)
    return DONE


def _prereg(parser: ArgumentParser, words: list[str]) -> int:
    """Pre-register a study: commit to its config and criteria before it is run.

    examples:
      tolman prereg freeze private.json experiment=t2_detour profile=full
      tolman run prereg=private.json
      tolman prereg reveal private.json
      tolman prereg verify private.json --public commitments.json
    """
    parser.add_argument("action", choices=["freeze", "verify", "reveal"])
    parser.add_argument("file", type=Path, metavar="FILE", help="the private file")
    parser.add_argument(
        "--public", type=Path, metavar="JSON", help="the public file (default commitments.json)"
    )
    options = _parse_with_overrides(parser, words)

    from tolman.cli import prereg

    if options.action == "freeze":
        prereg.freeze(options.file, options.public, options.overrides, options.config_dir)
        return DONE
    if options.overrides:
        raise InputError(f"prereg {options.action} takes no overrides")
    if options.action == "verify":
        return DONE if prereg.verify(options.file, options.public) else FAILED
    prereg.reveal(options.file, options.public)
    return DONE


def _validate(parser: ArgumentParser, words: list[str]) -> int:
    """Validate the tests: reference solvers must pass, and shortcut agents (impostors) fail.

    Impostors are tuned, and then scored on other development worlds. The findings are kept in
    output_dir, and a study gives `pass` only where they, or those that Tolman ships, allow it.

    examples:
      tolman validate
      tolman validate experiment=homing --config-dir conf
      tolman validate experiment=t1_latent 'envs=[drawn]' envs.drawn.settings.path=maze.txt
      tolman validate profile=smoke
      tolman validate 'envs=[landmark_grid]'
      tolman validate +agents.mine._target_=my_module.MyImpostor
    """
    parser.add_argument("--record", action="store_true", help="update the record that Tolman ships")
    options = _parse_with_overrides(parser, words)

    from tolman.planning.validation_request import plan_validation

    validation = plan_validation(options.overrides, options.config_dir)

    from tolman.cli.validate import validate

    return DONE if validate(validation, record=options.record) else FAILED


def _reproduce(parser: ArgumentParser, words: list[str]) -> int:
    """Check each published model against its own paper."""
    parser.add_argument("models", nargs="*", metavar="AGENT", help="by default, all")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--quick", action="store_true", help="leave out the checks that take minutes")
    only.add_argument("--record", action="store_true", help="update the record that audits read")
    options = parser.parse_intermixed_args(words)

    from tolman.cli.reproduce import reproduce

    return DONE if reproduce(options.models, quick=options.quick, record=options.record) else FAILED


def _play(parser: ArgumentParser, words: list[str]) -> int:
    """Let people take a test, or play a benchmark's game, in a browser.

    examples:
      tolman play t2_detour
      tolman play halma profile=short --player P07 --player P08 output_dir=people
      tolman play conan --seed 1
    """
    add = parser.add_argument
    add("game", metavar="GAME", help="an experiment, such as t2_detour or halma")
    add("--player", action="append", default=[], help="a name to save under; repeat it for more")
    add("--seed", type=int, help="one seed gives all players the same worlds")
    add("--host", default="127.0.0.1", help="0.0.0.0 lets other machines in; by default none can")
    add("--port", type=int, default=0, help="by default the same as last time, if it is free")
    options = _parse_with_overrides(parser, words)

    from tolman.cli.play import open_lab, play

    with open_lab(options.game, options.overrides, options.config_dir, options.seed) as lab:
        play(lab, options.player, options.host, options.port)
    return DONE


COMMANDS: dict[str, Callable[[ArgumentParser, list[str]], int]] = {
    command.__name__.removeprefix("_"): command
    for command in (_run, _list, _check, _report, _ui, _prereg, _validate, _reproduce, _play)
}
