import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import tartarus_files

ROOT = Path(__file__).parents[1]
PROGRAM = """
from tolman.config import files as config_files
from tolman.planning.request import make_plan
import tolman

print(config_files.BUILT_IN)
for experiment in config_files.options(config_files.BUILT_IN, "experiment"):
    small = [f"experiment={experiment}", "profile=smoke", *OVERRIDES]
    plan = make_plan(small)
    print("a cell of", experiment)
    tolman.run([*small, f"cell={plan.test_jobs(plan.pairings[0], 'oracle', 0, {})[0].id}"])
assert tolman.run(["experiment=t2_detour", "agents=[q_learning]", "worlds=1", *OVERRIDES]).succeeded
bounds = ["experiment=t2_detour", "agents=[]", "worlds=1", "baselines=published"]
taking = tolman.run([*bounds, "output_dir=bounds", *OVERRIDES])
assert set(taking.results.origin) == {"published"}
"""


@pytest.mark.slow
def test_every_experiment_runs_from_the_wheel_outside_the_checkout(tmp_path, home, inline):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    installed = tmp_path / "site-packages"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(installed)
    baselines = [root / "tolman/storage/baselines" for root in (installed, ROOT / "platform")]
    assert len({frozenset(p.relative_to(b) for p in b.glob("*/*")) for b in baselines}) == 1
    tartarus_files.write(home / "tartarus_data")
    printed = subprocess.check_output(
        [sys.executable, "-c", f"OVERRIDES = {inline!r}{PROGRAM}"],
        env=os.environ | {"PYTHONPATH": str(installed)},
        text=True,
    )
    assert printed.splitlines()[0] == str(installed / "tolman/conf")
    # A plan's notices come before the cell's scores.
    ran = re.findall(r"a cell of (\w+)\n(?:(?!a cell of).*\n)*?[^.\n]*: .*score \d", printed)
    assert ran == sorted(path.stem for path in ROOT.glob("conf/experiment/*.yaml"))
    assert len(list(home.glob("runs/t2_detour/*/report.html"))) == 1
