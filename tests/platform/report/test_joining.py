"""What a joined report says of its studies, besides their tables."""

import base64
import copy
import gzip
import json
from dataclasses import replace

import pytest

from tolman.analysis.joining import join
from tolman.errors import InputError
from tolman.report.replay.files import write_replay

pytestmark = pytest.mark.xdist_group("detour")


def twin_of(study):
    return replace(study, manifest=copy.deepcopy(study.manifest))


def failure(stage, experiment):
    where = {"experiment": experiment, "env": "landmark_grid", "agent": "q_learning"}
    return {"stage": stage, **where, "cell": "lost", "error": "crashed"}


def test_studies_that_differ_in_their_validation_are_refused(detour):
    other = twin_of(detour)
    other.manifest["pairings"][0]["validation"][0]["allows_pass"] = False
    with pytest.raises(InputError, match="whether a validation covers t2_detour"):
        join([detour, other])


def test_notes_and_the_failures_of_home_tests_are_kept(detour):
    first = twin_of(detour)
    first.manifest["pairings"][0]["notes"].append("Only here.")
    first.manifest["failures"].append(failure("home", "c1_habit"))
    second = twin_of(first)
    second.manifest["pairings"][0]["notes"].pop()
    joined = join([first, second])
    assert joined.manifest["pairings"][0]["notes"] == first.manifest["pairings"][0]["notes"]
    assert joined.failures == first.failures != []


def test_the_replay_takes_each_agent_from_the_study_that_the_report_does(detour, home):
    worse = replace(twin_of(detour), results=detour.results.assign(score=0.123))
    worse.manifest["failures"].append(failure("search", "t2_detour"))

    def cells(*studies):
        write_replay(studies, home)
        packed = (home / "replay/index.js").read_text().split('"')[1]
        index = json.loads(gzip.decompress(base64.b64decode(packed)))
        return [cell for cell in index["cells"] if cell["agent"] == "q_learning"]

    assert cells(worse, detour) == cells(detour) != cells(worse)


def test_an_output_dir_is_refused_with_the_studies_inside_it(detour, command):
    (hidden := detour.path.parents[1] / ".tracking").mkdir(exist_ok=True)
    (hidden / "other.json").write_text("{}")
    result = command("report", str(hidden.parent))
    assert (result.status, f"Studies inside it: {detour.path}" in result.err) == (2, True)
