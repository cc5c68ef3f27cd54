"""`tolman run` and launch.py: one study, a sweep, or one of Hydra's displays."""

import os
import re
import shlex
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from tolman.config.app import App, install_completion
from tolman.config.files import PRIMARY, merged
from tolman.core.garbage import seldom_collected
from tolman.errors import InputError, suggest
from tolman.planning.request import plan_in, values_in_force

_SHELLS = ("bash", "zsh", "fish")


def launch(options: Namespace, parser: ArgumentParser) -> bool:
    """Do what the command line asks, and return whether every study succeeded."""
    if (options.resolve or options.package) and not options.cfg:
        raise InputError("--resolve and --package go with --cfg, as in --cfg job --resolve")
    if options.shell_completion:
        _completion(options.overrides, parser)
        return True
    with merged(options.config_dir, name := _primary(options)) as folder:
        app = App(options.overrides, folder, name or PRIMARY, datetime.now())
        if options.cfg or options.info or options.hydra_help:
            print(_display(app, options), end="")
            return True
        # Hydra's own settings are all off, unless the user's overrides or files turn them on.
        customised = bool(app.own or options.config_dir)
        if options.multirun or (customised and app.sweeps):
            jobs = app.jobs()
            plans = [plan_in(folder, job.overrides, app.name, app.now) for job in jobs]

            from tolman.cli.sweep import sweep
            from tolman.cli.sweep_jobs import Sources

            return sweep(app, Sources(options.config_dir, name), jobs, plans)
        plan = plan_in(folder, app.overrides, app.name, app.now)

        with seldom_collected():
            from tolman.cli.run import execute

        if customised and app.settings.run.dir != ".":
            print(f"hydra.run.dir holds only Hydra's logs. The study goes to {plan.output_dir}.")
        study = app.run(lambda: execute(plan)) if customised else execute(plan)
        return not study or study.succeeded


def _primary(options: Namespace) -> str | None:
    return options.config_name and re.sub(r"\.ya?ml$", "", options.config_name)


def _display(app: App, options: Namespace) -> str:
    if options.hydra_help:
        return app.show(["--hydra-help"], None)
    flags = ["--cfg", options.cfg] if options.cfg else ["--info", options.info]
    flags += ["--resolve"] if options.resolve else []
    flags += ["--package", options.package] if options.package else []
    of_a_study = options.cfg in ("job", "all") or options.info == "config"
    values = None
    if of_a_study or app.names_a_study:
        where = (app.folder, app.overrides, app.name, app.now)
        values = values_in_force(*where, resolve=options.resolve)
    return app.show(flags, values)


def _completion(words: list[str], parser: ArgumentParser) -> None:
    action, _, shell = "".join(words).partition("=")
    if action not in ("install", "uninstall", "query"):
        raise InputError('to complete with Tab, run: eval "$(tolman run -sc install=bash)"')
    if shell not in _SHELLS:
        raise InputError(f"{action}: there is no shell '{shell}'. {suggest(shell, _SHELLS)}")
    if action == "query":
        with suppress(ValueError, SystemExit):  # A line that is half typed has no completions.
            _complete(os.environ.get("COMP_LINE", ""), shell, parser)
    else:
        with merged(None) as folder:
            install_completion(words, folder, PRIMARY)


def _complete(line: str, shell: str, parser: ArgumentParser) -> None:
    """Print what can finish the last word of a line such as `tolman run experiment=t`."""
    before, _, word = line.rpartition(" ")
    program, *typed = shlex.split(before)
    if Path(program).name.startswith("python") or not program.endswith(".py"):
        command, *typed = typed
        if command != "run" and not command.endswith(".py"):
            return
    options, _ = parser.parse_known_intermixed_args(typed)
    with merged(options.config_dir, name := _primary(options)) as folder:
        if not word.startswith("-"):
            App(options.overrides, folder, name or PRIMARY, datetime.now()).complete(shell, word)
