"""The command line."""

import argparse
import atexit
import gc
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from tolman.cli.interrupts import interruptible
from tolman.errors import InputError, suggest

DONE, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130

RUN_EXAMPLES = """examples:
  tolman run experiment=t2_detour
  tolman run experiment=t2_detour profile=smoke cluster=inline
  tolman run experiment=battery dry_run=true
  tolman run experiment=t1_latent 'agents=[cscg,dqn]' seeds=10 worlds=8
  tolman run experiment=t2_detour +agents.mine._target_=my_module.MyAgent
  tolman run -m experiment=t1_latent,t2_detour search.candidates=4,16

exit status: 0 done, 1 a cell or an audit check failed, 2 bad input, 130 interrupted"""

VALIDATE_EXAMPLES = """examples:
  tolman validate
  tolman validate profile=smoke
  tolman validate 'envs=[landmark_grid]'
  tolman validate +agents.mine._target_=my_module.MyImpostor"""

CHECK_EXAMPLES = """examples:
  tolman check my_module.MyAgent
  tolman check my_module.MyAgent experiment=t5_transitive agents.mine.settings.depth=2
  tolman check mine --config-dir conf"""

PLAY_EXAMPLES = """examples:
  tolman play conan
  tolman play halma --player P07 --seed 1 output_dir=people"""

PREREG_EXAMPLES = """examples:
  tolman prereg freeze private.json experiment=t2_detour profile=full
  tolman run prereg=private.json
  tolman prereg reveal private.json
  tolman prereg verify private.json --public commitments.json"""


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    parser = argparse.ArgumentParser(
        prog="tolman",
        description="Does your agent build a cognitive map, or only habits?",
        epilog="commands:\n" + "\n".join(f"  {n:10}{c.__doc__}" for n, c in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", help="see below; each has a --help of its own")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    name = parser.parse_args(words[:1]).command
    try:
        if name not in COMMANDS:
            raise InputError(f"there is no command '{name}'. {suggest(name, COMMANDS)}")
        with interruptible():
            return COMMANDS[name](words[1:])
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


class _Version(argparse.Action):
    """Looks the version up only when it is asked for."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"tolman {version('tolman')}")
        parser.exit()


def _parser(name: str, epilog: str | None = None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        prog=f"tolman {name}",
        description=COMMANDS[name].__doc__,
        epilog=epilog,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def _add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "overrides", nargs="*", default=[], metavar="KEY=VALUE", help="Hydra overrides"
    )
    parser.add_argument(
        "--config-dir", "-cd", type=Path, metavar="DIR", help="your own agents/, experiment/, ..."
    )


def _run(words: list[str]) -> int:
    """Run a study, or resume it."""
    parser = _parser("run", RUN_EXAMPLES)
    _add_config_arguments(parser)
    parser.add_argument(
        "--multirun", "-m", action="store_true", help="a study for each combination of KEY=A,B"
    )
    options = parser.parse_intermixed_args(words)

    from tolman.config.compose import sweep
    from tolman.planning.request import make_plan

    jobs = sweep(options.overrides) if options.multirun else [options.overrides]
    plans = [make_plan(overrides, options.config_dir) for overrides in jobs]

    from tolman.cli.run import execute

    studies = [execute(plan) for plan in plans]
    return DONE if all(study.succeeded for study in studies if study) else FAILED


def _list(words: list[str]) -> int:
    """Show the experiments, worlds and agents."""
    parser = _parser("list")
    parser.add_argument("--config-dir", "-cd", type=Path, metavar="DIR", help="also your own")
    options = parser.parse_args(words)

    from tolman.cli.listing import print_listing

    print_listing(options.config_dir)
    return DONE


def _check(words: list[str]) -> int:
    """Check in seconds that an agent keeps to the interface."""
    parser = _parser("check", CHECK_EXAMPLES)
    parser.add_argument("agent", metavar="AGENT", help="module.Class, or a configured agent")
    _add_config_arguments(parser)
    options = parser.parse_intermixed_args(words)

    from tolman.planning.request import make_plan

    name = "mine" if "." in options.agent else options.agent
    entered = ["experiment=t2_detour", f"agents=[{name}]"]
    entered += [f"+agents.mine._target_={options.agent}"] * (name != options.agent)
    plan = make_plan(
        [*entered, *options.overrides, "split=dev", "audited=false"], options.config_dir
    )

    from tolman.cli.check import check

    passed = check(plan, name, options.agent)
    if not any(word.startswith("experiment=") for word in options.overrides):
        print("Other tests give other observations. Add experiment=battery, halma or conan.")
    return DONE if passed else FAILED


def _report(words: list[str]) -> int:
    """Rebuild a study's report, or join several studies into one."""
    parser = _parser("report")
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a study's folder")
    parser.add_argument(
        "--output", type=Path, metavar="DIR", help="by default the one study's folder, or ./report"
    )
    options = parser.parse_intermixed_args(words)

    from tolman.cli.report import report

    report(options.paths, options.output)
    return DONE


def _ui(words: list[str]) -> int:
    """Open MLflow's UI on the store of a study."""
    parser = _parser("ui")
    parser.add_argument(
        "path", nargs="?", type=Path, default=Path("runs"), help="an output_dir, or a study in it"
    )
    parser.add_argument("--port", type=int, default=5000)
    options = parser.parse_args(words)

    from tolman.cli.ui import serve

    serve(options.path, options.port)
    return DONE


def _prereg(words: list[str]) -> int:
    """Commit to a study before it is run."""
    parser = _parser("prereg", PREREG_EXAMPLES)
    parser.add_argument("action", choices=["freeze", "verify", "reveal"])
    parser.add_argument("file", type=Path, metavar="FILE", help="the private file")
    _add_config_arguments(parser)
    parser.add_argument(
        "--public", type=Path, metavar="JSON", help="by default commitments.json; later, as frozen"
    )
    options = parser.parse_intermixed_args(words)

    from tolman.cli import prereg

    if options.action == "freeze":
        prereg.freeze(options.file, options.public, options.overrides, options.config_dir)
        return DONE
    if options.overrides:
        raise InputError(f"prereg {options.action} takes no overrides")
    act = prereg.verify if options.action == "verify" else prereg.reveal
    return DONE if act(options.file, options.public) else FAILED


def _validate(words: list[str]) -> int:
    """Check that solvers pass the tests and impostors fail them."""
    parser = _parser("validate", VALIDATE_EXAMPLES)
    _add_config_arguments(parser)
    options = parser.parse_intermixed_args(words)

    from tolman.planning.request import make_plan

    plan = make_plan(["experiment=validation", *options.overrides], options.config_dir)

    from tolman.cli.validate import validate

    return DONE if validate(plan) else FAILED


def _reproduce(words: list[str]) -> int:
    """Check each published model against its own paper."""
    parser = _parser("reproduce")
    parser.add_argument("models", nargs="*", metavar="AGENT", help="by default, all")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--quick", action="store_true", help="leave out the checks that take minutes")
    only.add_argument("--record", action="store_true", help="update the record that audits read")
    options = parser.parse_intermixed_args(words)

    from tolman.cli.reproduce import reproduce

    return DONE if reproduce(options.models, quick=options.quick, record=options.record) else FAILED


def _play(words: list[str]) -> int:
    """Play a benchmark's game yourself, in a browser."""
    parser = _parser("play", PLAY_EXAMPLES)
    parser.add_argument("game", metavar="GAME", help="an experiment that has one")
    _add_config_arguments(parser)
    parser.add_argument("--player", default="anonymous", help="the name to save the episodes under")
    parser.add_argument("--seed", type=int, help="one seed gives all players the same episodes")
    parser.add_argument("--port", type=int, default=0, help="by default, any that is free")
    options = parser.parse_intermixed_args(words)

    from tolman.cli.play import play, start_session

    chosen = (options.game, options.overrides, options.config_dir, options.player, options.seed)
    play(start_session(*chosen), options.port)
    return DONE


COMMANDS: dict[str, Callable[[list[str]], int]] = {
    "run": _run,
    "list": _list,
    "check": _check,
    "report": _report,
    "ui": _ui,
    "prereg": _prereg,
    "validate": _validate,
    "reproduce": _reproduce,
    "play": _play,
}
