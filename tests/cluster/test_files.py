"""The files in cluster/, as far as they can be checked without a cluster."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from importlib.metadata import metadata
from pathlib import Path

import pytest
import yaml
from jsonschema import ValidationError
from packaging.specifiers import SpecifierSet
from ray.autoscaler._private.util import prepare_config, validate_config, with_envs

from launches import program
from tolman.planning.request import make_plan

ROOT = Path(__file__).parents[2]
CLUSTER = ROOT / "cluster"
DOCKERFILE = (CLUSTER / "Dockerfile").read_text()
LAUNCHER = yaml.safe_load((CLUSTER / "ray.yaml").read_text())
JOB = yaml.safe_load((CLUSTER / "rayjob.yaml").read_text())["spec"]
HEAD = JOB["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def planned(line):
    """The config of a `tolman run`, and the output_dir that it names, which is not here."""
    command, verb, *overrides = shlex.split(line)
    assert (command, verb) == ("tolman", "run")
    output_dir = dict(override.split("=", 1) for override in overrides)["output_dir"]
    return make_plan([*overrides, "output_dir=runs"]).config, output_dir


@pytest.mark.slow
def test_the_scripts_pass_shellcheck():
    subprocess.run([program("shellcheck"), *CLUSTER.glob("*.sh"), ROOT / ".ci/run"], check=True)


def test_the_launcher_file_passes_the_checks_of_ray_up():
    config = prepare_config(LAUNCHER)
    validate_config(config)
    (machines,) = config["available_node_types"].values()
    assert machines["min_workers"] == len(LAUNCHER["provider"]["worker_ips"])
    assert config["auth_mode"] == "token"
    with pytest.raises(ValidationError, match="run_option"):
        validate_config(config | {"docker": config["docker"] | {"run_option": []}})


def test_the_launchers_head_has_the_autoscaler_that_starts_every_worker(write):
    """`ray up` asks for v2, which counts the head as one of them."""
    ray = write("ray", '#!/bin/sh\necho "$1 $RAY_enable_autoscaler_v2"')
    ray.chmod(0o755)
    commands = with_envs(LAUNCHER["head_start_ray_commands"], {"RAY_enable_autoscaler_v2": "1"})
    path = {"PATH": f"{ray.parent}{os.pathsep}{os.defpath}"}
    assert subprocess.check_output(commands[-1], shell=True, env=path, text=True) == "start 0\n"


def test_a_cell_that_fills_memory_takes_no_other_with_it():
    assert "--env=RAY_memory_monitor_refresh_ms=0" in LAUNCHER["docker"]["run_options"]
    (group,) = JOB["rayClusterSpec"]["workerGroupSpecs"]
    assert group["template"]["spec"]["containers"][0]["resources"]["limits"]["cpu"] == "1"


def test_the_launchers_study_is_valid_and_writes_to_the_hosts_disk(home):
    (line,) = re.findall(r"ray exec \S+ '(.*)'", (CLUSTER / "ray.yaml").read_text())
    config, output_dir = planned(line)
    assert config.cluster.address == "auto"
    (volume,) = LAUNCHER["docker"]["head_run_options"]
    assert volume.endswith(f":{output_dir}")


def test_the_rayjobs_study_is_valid_and_writes_to_a_claim(home):
    config, output_dir = planned(JOB["entrypoint"])
    assert config.cluster.address == "auto"
    assert config.cluster.can_grow == JOB["rayClusterSpec"]["enableInTreeAutoscaling"]
    mounts = {mount["mountPath"]: mount["name"] for mount in HEAD["containers"][0]["volumeMounts"]}
    claims = {volume["name"] for volume in HEAD["volumes"] if "persistentVolumeClaim" in volume}
    assert mounts[output_dir] in claims
    assert f"USER {HEAD['securityContext']['fsGroup']}\n" in DOCKERFILE


def test_every_node_has_one_image_and_the_pinned_ray():
    cluster = JOB["rayClusterSpec"]
    assert f"ray=={cluster['rayVersion']}" in (ROOT / "constraints.txt").read_text().split()
    assert cluster["authOptions"] == {"mode": "token"}
    pods = [HEAD, *(group["template"]["spec"] for group in cluster["workerGroupSpecs"])]
    (image,) = {pod["containers"][0]["image"] for pod in pods} | {LAUNCHER["docker"]["image"]}
    assert f"--tag {image} " in DOCKERFILE


def test_the_image_is_given_all_that_the_wheel_is_built_from():
    lines = re.findall(r"^COPY (.+) \S+$", DOCKERFILE, re.MULTILINE)
    copied = {source for line in lines for source in line.split()}
    assert all((ROOT / source).exists() for source in copied)
    assert copied == set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    wheel = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = [*wheel["packages"], *wheel["force-include"], PROJECT["project"]["readme"]]
    assert {Path(path).parts[0] for path in needed} <= copied


def test_the_makefile_and_the_package_allow_the_pythons_that_ray_does():
    allowed = SpecifierSet(PROJECT["project"]["requires-python"])
    minors = [minor for minor in range(9, 20) if f"3.{minor}" in allowed]
    rays = re.findall(r"Python :: 3\.(\d+)", " ".join(metadata("ray").get_all("Classifier")))
    assert set(minors) <= set(map(int, rays))
    (check,) = re.findall(r"-c '(import sys; .*)'", (ROOT / "Makefile").read_text())
    for minor in (minors[0] - 1, minors[0], minors[-1], minors[-1] + 1):
        code = f"import sys; sys.version_info = (3, {minor}, 1); {check}"
        done = subprocess.run([sys.executable, "-Sc", code], capture_output=True, text=True)
        assert (done.returncode == 0) == (minor in minors)
    assert f"Python 3.{minors[0]} to 3.{minors[-1]}" in done.stderr
