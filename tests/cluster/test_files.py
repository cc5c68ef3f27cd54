"""The files in cluster/, as far as they can be checked without a cluster."""

import json
import re
import shlex
import subprocess
import tomllib
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import yaml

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


def test_the_launcher_file_fits_the_schema_of_the_installed_ray():
    schema = json.loads((files("ray") / "autoscaler/ray-schema.json").read_text())
    jsonschema.validate(LAUNCHER, schema)
    assert LAUNCHER["auth_mode"] == "token"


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
