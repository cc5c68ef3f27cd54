import codecs
import gc
import subprocess
import sys

import pytest

import tolman
from tolman.errors import InputError
from tolman.planning.request import make_plan

T2 = "experiment=t2_detour"
MINE = "+agents.mine._target_=my_module.MyAgent"
MODULE = """
    from tolman import Agent

    class MyAgent(Agent):
        def __init__(self, observation_space, action_space, seed, rate=0.1, steps=100):
            super().__init__(observation_space, action_space, seed)

        def act(self, observation):
            return 0

    class Idle(Agent):
        pass

    class Plain:
        def act(self, observation):
            return 0
"""


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ([], ["experiment=NAME", "t2_detour"]),
        (["experiment=t2_detuor"], ["experiment", "mean 't2_detour'"]),
        (["experiment=t1_latent,t2_detour"], ["-m"]),
        (["t2_detour"], ["KEY=VALUE"]),
        ([T2, "seedz=5"], ["seedz", "mean 'seeds'"]),
        ([T2, "+seedz=5"], ["seedz", "mean 'seeds'"]),
        ([T2, "seeds=0"], ["seeds", "1"]),
        ([T2, "seeds=2.5"], ["seeds", "2.5"]),
        ([T2, "seeds=true"], ["seeds", "number"]),
        ([T2, "seeds=${nothing}"], ["nothing"]),
        ([T2, "profile=fast"], ["profile", "quick"]),
        ([T2, "agents=[cscgg]"], ["agents", "mean 'cscg'"]),
        ([T2, "agents=[cscg"], ["[a,b]"]),
        ([T2, "agents=[cscg,", "dqn]"], ["quotes"]),
        ([T2, "agents=[my_module.MyAgent]"], ["+agents.mine._target_=my_module.MyAgent"]),
        ([T2, "agents=[MyAgent]"], ["module.Class"]),
        ([T2, "agents.dqn.rate=0.1"], ["settings.rate"]),
        ([T2, "~agents.oracle"], ["always run"]),
        ([T2, "agents.random._target_=my_module.MyAgent"], ["always run"]),
        (["experiment=t1_latent", "envs=[drawn]"], ["envs.drawn.settings.path: a value is needed"]),
        ([T2, "envs=[]"], ["envs"]),
        ([T2, "search.candidate=2"], ["search", "mean 'candidates'"]),
        ([T2, "rerun=[dqm]"], ["rerun", "mean 'dqn'"]),
        ([T2, "conditions=[clasic]"], ["conditions", "mean 'classic'"]),
        ([T2, "criteria.mian=0.4"], ["criteria.mian", "mean 'main'"]),
        ([T2, "test.settings.run=4"], ["test.settings", "mean 'runs'"]),
        ([T2, "test.settings.exploration=1"], ["every passage"]),
        ([T2, "envs.aliased_grid.settings.side=2"], ["aliased_grid.settings.side", "4"]),
        ([T2, "agents.q_lerning.settings.rate=1"], ["q_lerning", "mean 'q_learning'"]),
        ([T2, "agents.q_learning.settings.rat=1"], ["q_learning.settings", "mean 'rate'"]),
        ([T2, "agents.q_learning.settings.rate=fast"], ["settings.rate", "number", "'fast'"]),
        ([T2, "agents.q_learning.search.rate.log_uniform=[0,1]"], ["search.rate", "above 0"]),
        ([T2, "agents.q_learning.search.rate.log_uniform=[1,9]"], ["search.rate", "9"]),
        ([T2, "agents.q_learning.fork=replai"], ["fork", "mean 'replay'"]),
        ([T2, "agents.q_learning.resources.cpus=6400"], ["resources.cpus", "6400"]),
        ([T2, "tracking.uri=./mlruns"], ["tracking.uri", "sqlite:///"]),
        ([T2, "output_dir=my_module.py/runs"], ["output_dir", "not a folder"]),
        ([T2, "--config-dir", "nowhere"], ["--config-dir", "nowhere"]),
        ([T2, MINE, "+agents.mine.settings.rte=1"], ["agents.mine.settings", "mean 'rate'"]),
        ([T2, MINE, "+agents.mine.depends_on=[w.pt]"], ["depends_on", "w.pt"]),
        ([T2, "+agents.mine.target=my_module.MyAgent"], ["mean '_target_'"]),
        ([T2, "+agents.mine._target_=my_modul.MyAgent"], ["_target_", "mean 'my_module'"]),
        ([T2, "+agents.mine._target_=my_module.MyAgnet"], ["_target_", "mean 'MyAgent'"]),
        ([T2, "+agents.mine._target_=my_module.Idle"], ["act()"]),
        ([T2, "+agents.mine._target_=my_module.Plain"], ["subclass of tolman.Agent"]),
        (["-m", T2, "seeds=5,0"], ["seeds"]),
        ([T2, "agents=[]", "seeds=1e9"], ["8,000,000,000 cells", "100,000"]),
        (["-m", T2, "seeds=range(1,100)", "worlds=range(1,100)"], ["9,801 studies", "1,000"]),
        (["-m", "experiment=t1_latent,t2_detuor"], ["mean 't2_detour'"]),
        (["-m", T2, "seeds=interval(1,9)"], ["range(1,9)"]),
        (["-m", "experiment=glob(x*)"], ["no value"]),
        (["-m", T2, "tracking.uri=http://a:secret@b,http://c"], ["tracking.uri", "password"]),
        (["-m", T2, "hydra.verbose=true,false"], ["cannot be swept"]),
        (["-m", T2, "hydra/launcher=jobib"], ["hydra/launcher", "joblib"]),
        ([T2, "hydra.job.chdir=true"], ["hydra.job.chdir", "working directory"]),
        ([T2, "output_dir=${hydra:runtime.output_dir}/x"], ["not known yet"]),
        ([T2, "seedz=5", "--cfg", "job"], ["mean 'seeds'"]),
        ([T2, "--cfg", "job", "-p", "seedz"], ["seedz"]),
        ([T2, "--resolve"], ["--cfg job"]),
        (["--config-name", "study"], ["study.yaml", "--config-dir"]),
        ([T2, "~criteria.mian"], ["mean 'main'"]),
        ([T2, "note=" + "[" * 100 + "]" * 100], ["note", "nested"]),
        ([T2, "agents=[]", "mastery=50"], ["mastery", "0.5"]),
        ([T2, "agents=[]", "criteria.main=1"], ["criteria.main", "between 0 and 1"]),
        (["experiment=t1_latent", "agents=[]", "criteria.main-fresh=20"], ["main-fresh", "20"]),
        ([T2, "envs.aliased_grid.settings.symbols=1000000000"], ["settings.symbols", "100000"]),
        ([T2, "agents=[]", "test.settings.exploration=1000000"], ["exploration", "10,000,000"]),
        (
            [
                "experiment=battery",
                "agents=[]",
                "envs.aliased_grid.settings.side=80",
                "dry_run=true",
            ],
            ["dry_run", "6,400 places"],
        ),
        ([T2, "timeout=0"], ["timeout", "0"]),
        ([T2, "agents.dqn.resources.gpus=1.5"], ["resources.gpus", "whole number"]),
        ([T2, "agents.dqn.resources.memory_gb=1e6"], ["resources.memory_gb", "this machine"]),
        ([T2, "cluster.can_grow=true"], ["can_grow", "address"]),
        ([T2, "cluster=inline", "cluster.address=auto"], ["address", "inline"]),
    ],
    ids=lambda words: " ".join(words)[:80],
)
def test_bad_input_is_refused_with_one_message_before_any_work(command, write, home, words, named):
    write("my_module.py", MODULE)
    result = command("run", *words)
    assert (result.status, result.out) == (2, "")
    assert len(result.err.splitlines()) == 1
    assert all(word in result.err for word in named), result.err
    assert not (home / "runs").exists()


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["experiment=mine"], "--config-dir conf"),
        (["experiment=mine", "--config-dir", "conf"], "# @package _global_"),
        (["experiment=heir", "-cd", "conf"], "_global_', or these have no effect: seeds"),
        ([T2, "profile=heir", "-cd", "conf"], "_global_', or these have no effect: worlds"),
        ([T2, "+agents=[mine]", "--config-dir", "conf"], "the file that names my_module.MyAgent"),
        (["-cd", "conf", "-cn", "bare"], "defaults: [config, _self_]"),
    ],
)
def test_a_slip_with_a_file_of_ones_own_is_named(command, write, words, named):
    write("conf/experiment/mine.yaml", "defaults:\n  - override /envs: [landmark_grid]")
    write("conf/experiment/heir.yaml", "defaults: [t2_detour, _self_]\nseeds: 7")
    write("conf/profile/heir.yaml", "defaults: [quick, _self_]\nworlds: 7")
    write("conf/bare.yaml", "seeds: 7")
    write("conf/agents/mine.yaml", "_target_: my_module.MyAgent")
    result = command("run", *words)
    assert result.status == 2
    assert named in result.err


def test_a_fault_in_the_users_module_is_shown_whole(command, write):
    write("my_module.py", "x = 1\nimport a_library_that_is_missing")
    result = command("run", T2, MINE)
    assert result.status == 2
    assert 'my_module.py", line 2' in result.err


@pytest.mark.parametrize("steps", ["1e4", "10_000", "10000.0"])
def test_numbers_mean_what_they_say(write, steps):
    write("my_module.py", MODULE)
    settings = [f"+agents.mine.settings.steps={steps}", "+agents.mine.settings.rate=1e-3"]
    plan = make_plan([T2, "agents=[]", MINE, f"test.settings.recovery={steps}", *settings])
    assert repr(plan.agents["mine"].component.settings) == "{'steps': 10000, 'rate': 0.001}"
    assert repr(plan.pairings[0].test.settings["recovery"]) == "10000"


def test_the_command_line_wins_over_the_profile(home):
    full = make_plan([T2, "profile=full"])
    assert list(full.config.envs) == ["aliased_grid", "landmark_grid"]
    assert full.pairings[0].conditions == ("main", "repeated", "classic")
    mine = make_plan([T2, "seeds=7", "envs=[landmark_grid]", "profile=full"]).config
    assert (mine.seeds, mine.worlds, list(mine.envs)) == (7, full.config.worlds, ["landmark_grid"])


def test_the_bounds_always_run(home):
    for agents in ("[]", "[oracle]"):
        assert set(make_plan([T2, f"agents={agents}"]).agents) == {"random", "oracle"}


def test_the_id_follows_the_plan_and_not_where_it_runs(home):
    def identity(*overrides):
        return make_plan(["experiment=c2_memory", "agents=[dqn,recurrent]", *overrides]).id

    assert identity() == identity("cluster=inline", "output_dir=x", "tracking.uri=sqlite:///y")
    assert identity() == identity("agents=[recurrent,dqn]", "rerun=[dqn]")
    assert len({identity(), identity("seeds=6"), identity("criteria.main=0.6")}) == 3


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode(),
        lambda text: codecs.BOM_UTF8 + text.replace("\n", " \r\n").encode(),
        lambda text: text.encode("utf-16"),
    ],
    ids=["clean", "BOM and CRLF", "UTF-16"],
)
def test_a_users_file_replaces_a_built_in_one_however_it_is_saved(write, home, save):
    write("my_module.py", MODULE)
    write("mine/agents/mine.yml", "mine: {_target_: my_module.MyAgent, settings: {rate: 1e-3}}")
    text = "# @package _global_\nseeds: 9\nworlds: 1\nsearch: {candidates: 1, cells: 1}\n"
    write("mine/profile/quick.yaml", "").write_bytes(save(text + "conditions: main\naudited: no\n"))
    plan = make_plan([T2, "+agents=[mine]"], home / "mine")
    assert plan.config.seeds == 9
    assert plan.agents["mine"].component.settings == {"rate": 0.001}
    assert "cscg" in plan.agents


def test_broken_yaml_is_refused_with_its_line(command, write):
    write("mine/agents/mine.yaml", "mine:\n\t_target_: my_module.MyAgent\n")
    result = command("run", T2, "--config-dir", "mine")
    assert result.status == 2
    assert "mine.yaml, line 2" in result.err


@pytest.mark.parametrize(
    "text",
    [
        "mine: " + "{a: " * 100 + "1" + "}" * 100,
        "mine: " + "[" * 5000 + "]" * 5000,
        "mine: &self {settings: *self}",
        "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(100)),
    ],
    ids=["mappings", "lists", "a circle", "aliases"],
)
def test_yaml_that_is_nested_too_deep_is_refused_in_one_line(command, write, text):
    write("mine/agents/mine.yaml", text)
    result = command("run", T2, "agents=[mine]", "--config-dir", "mine")
    assert (result.status, len(result.err.splitlines())) == (2, 1)
    assert "mine.yaml, line" in result.err
    assert "nested" in result.err


@pytest.mark.parametrize(("scorer", "status"), [("efficiency", 2), ("lambda attempt: 50.0", 0)])
def test_a_test_of_ones_own_can_have_high_criteria_if_its_scores_can(
    command, write, scorer, status
):
    write(
        "my_test.py",
        f"""
        from dataclasses import replace
        from tolman_experiments.navigation import efficiency, probes_from
        from tolman_experiments.phases import Arm, Test

        class Mine(Test):
            def arms(self, family, seeds):
                world = family.world(rng := seeds.rng("mine"), seeds.split)
                (probe,) = probes_from([3], world, 0, rng)
                return {{"main": Arm([replace(probe, scorers={{"score": {scorer}}})])}}
        """,
    )
    words = ["experiment=c1_habit", "agents=[]", "~test.settings", "test._target_=my_test.Mine"]
    assert command("run", *words, "criteria.main=20", "dry_run=true").status == status


SLOW_TO_LOAD = {"torch", "ray", "mlflow", "numba", "scipy", "pandas", "matplotlib"}


@pytest.mark.parametrize(
    ("words", "spared"),
    [
        (["--help"], ["numpy", "hydra", "pydantic"]),
        (["run", T2, "seedz=5"], ["numpy"]),
        (["run", T2, "agents.dqn.settings.rat=1"], []),
        (["run", T2, "envs=[relational]"], []),
        (["check", "no_module.Agent"], []),
        (["report", "nowhere"], ["numpy"]),
        (["reproduce", "nobody"], []),
    ],
    ids=" ".join,
)
def test_help_and_refusals_wait_for_no_library_that_they_do_not_need(home, words, spared):
    program = f"from tolman.cli import main; raise SystemExit(main({words}))"
    ended = subprocess.run([sys.executable, "-Ximporttime", "-c", program], capture_output=True)
    assert ended.returncode == (0 if words == ["--help"] else 2)
    loaded = {line.rpartition("|")[2].strip() for line in ended.stderr.decode().splitlines()}
    assert "tolman.cli" in loaded
    assert not loaded & {*SLOW_TO_LOAD, *spared}


def test_a_refusal_leaves_the_garbage_collector_on(home):
    with pytest.raises(InputError):
        make_plan([T2, "seeds=0"])
    assert gc.isenabled()


@pytest.mark.parametrize("overrides", [[T2, tolman.Agent], {"experiment": "t2_detour"}, T2, None])
def test_overrides_that_are_no_list_of_strings_are_shown_the_right_call(home, overrides):
    with pytest.raises(InputError, match=r'tolman\.run\(\["experiment=t2_detour"'):
        tolman.run(overrides)
