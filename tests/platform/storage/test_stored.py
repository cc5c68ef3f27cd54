"""What is stored: it holds no pickle, names its format, and opens in every later release."""

import gzip
import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest

import tolman
from launches import scores
from tolman.analysis.tables import TRAINING
from tolman.storage import cells as store
from tolman.storage import folder

pytestmark = pytest.mark.usefixtures("no_mlflow")

SMALL = ["experiment=c2_memory", "agents=[]", "worlds=1", "test.settings.trials=10"]
FIXTURES = Path(__file__).parents[2] / "fixtures"
"""An output_dir for each format, as the release that introduced it wrote it. Never edit one."""

each_format = pytest.mark.parametrize("kept", sorted(FIXTURES.glob("format_*")), ids=str)


def holds(whole, part):
    """Whether nothing of the part is lost. A later release may have added to it."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_the_present_formats_have_a_fixture():
    (manifest,) = (FIXTURES / f"format_{folder.FORMAT}").glob("*/*/manifest.json")
    assert json.loads(manifest.read_text())["format_version"] == folder.FORMAT
    cells = FIXTURES.glob("*/cells/*/*.json")
    assert store.FORMAT in {json.loads(path.read_text())["format"] for path in cells}


@each_format
def test_a_stored_study_opens_whole_and_gives_its_report(kept, command, home):
    (path,) = (manifest.parent for manifest in kept.glob("*/*/manifest.json"))
    study = tolman.load(path)
    for name in ("manifest", "audit"):
        assert holds(getattr(study, name), json.loads((path / f"{name}.json").read_text()))
    for file in path.glob("*.csv"):
        written = pd.read_csv(file)
        assert len(written) or file.stem not in ("results", "summary", "probes", "search")
        opened = getattr(study, file.stem.replace("failures", "failed_probes"))[written.columns]
        assert opened.to_csv(index=False) == written.to_csv(index=False)
    assert study.training.empty
    assert list(study.training) == TRAINING
    assert command("report", str(path), "--output", "again").status == 0
    assert "q_learning" in (home / "again/report.html").read_text()


def test_a_long_column_has_one_type_throughout(home):
    (manifest,) = FIXTURES.glob("format_1/*/*/manifest.json")
    path = shutil.copytree(manifest.parent, home / "study")
    (path / "probes.csv").write_text("probe,block\n" + "0,1\n0,\n" * 300_000 + "0,1\n0,A\n")
    assert set(tolman.load(path).probes.block) == {"1", "", "A"}


@each_format
def test_stored_cells_open_whole(kept):
    paths = list(kept.glob("cells/*/*.json"))
    assert paths
    for path in paths:
        assert holds(asdict(store.read_cell(path)), json.loads(path.read_text())["outcome"])


def test_all_that_is_stored_is_text_or_a_figure(home, inline):
    tolman.run([*SMALL, *inline])
    readers = {
        ".json": lambda path: json.loads(path.read_text()),
        ".gz": lambda path: [json.loads(line) for line in gzip.open(path)],  # noqa: SIM115
        ".pdf": lambda path: path.read_bytes().index(b"%PDF"),
        **dict.fromkeys([".csv", ".html", ".tex", ".js", ".css"], Path.read_text),
    }
    files = [p for top in ("cells", "c2_memory") for p in (home / "runs" / top).rglob("*.*")]
    assert {path.suffix for path in files} == readers.keys()
    for path in files:
        readers[path.suffix](path)


@pytest.mark.parametrize(
    "damage",
    [lambda text: text[:-40], lambda text: "", lambda text: "\0" * len(text), lambda text: "{}"],
    ids=["truncated", "empty", "zeros", "another file"],
)
@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures")
def test_a_damaged_cell_is_noticed_and_run_again(command, home, inline, damage):
    before = tolman.run([*SMALL, *inline])
    expected, path = scores(before), min(home.glob("runs/cells/*/*.json"))
    path.write_text(damage(path.read_text()))
    assert "Damaged cell files: 1" in command("run", *SMALL, *inline).out
    assert scores(tolman.load(before.path)) == expected
    assert store.read_cell(path).record


@pytest.mark.usefixtures("blank_figures")
def test_a_newer_format_is_refused_by_name_and_left_alone(command, home, inline):
    study = tolman.run([*SMALL, *inline])
    for path, key in (
        (study.path / "manifest.json", "format_version"),
        (min(home.glob("runs/cells/*/*.json")), "format"),
    ):
        shutil.copy(path, "aside")
        path.write_text(newer := json.dumps({key: 99}))
        commands = [["run", *SMALL, *inline], ["report", str(study.path)]]
        for words in commands if key == "format_version" else commands[:1]:
            result = command(*words)
            assert result.status == 2
            assert "has format 99, and this Tolman reads up to" in result.err
        assert path.read_text() == newer
        shutil.copy("aside", path)


@each_format
@pytest.mark.parametrize("share", [0.5, 0.9])
@pytest.mark.parametrize("at_a_lines_end", [False, True])
def test_a_file_cut_short_is_refused_by_name(kept, command, home, share, at_a_lines_end):
    (manifest,) = kept.glob("*/*/manifest.json")
    counted = json.loads(manifest.read_text()).get("rows", ["results", "summary"])
    tables = [f"{table.replace('failed_probes', 'failures')}.csv" for table in counted]
    for name in ["manifest.json", "audit.json", *tables]:
        path = shutil.copytree(manifest.parent, home / f"cut {name}") / name
        text = path.read_text()
        end = int(share * len(text))
        path.write_text(
            text[: text.rfind("\n", 0, end) + 1] if at_a_lines_end else text[:end].rstrip()
        )
        result = command("report", str(path.parent))
        assert (result.status, f"{path} is damaged" in result.err) == (2, True), name


@each_format
def test_other_line_ends_are_no_damage(kept, home):
    (manifest,) = kept.glob("*/*/manifest.json")
    for path in shutil.copytree(manifest.parent, home / "study").glob("*.[cj]s*[vn]"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert tolman.load(home / "study").results.equals(tolman.load(manifest.parent).results)
