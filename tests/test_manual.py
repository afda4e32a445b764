"""The commands and examples of the README and the model's pages, as written but for the size of the model."""

import csv
import importlib
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import clonegraph.data
from clonegraph.evaluation import bootstrap
from clonegraph.runs import Run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DEMO = sorted((Path(clonegraph.data.__file__).parent / "demo").glob("*/*.py"))
SMALL = "--model_name_or_path scratch --hidden_size 64 --num_layers 1 --lexical_size 8 --batch_size 8 --max_steps 2"


def blocks(page, kind=""):
    text = (ROOT / page).read_text(encoding="utf-8")
    return [body for found, body in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text) if found == kind]


@pytest.fixture
def workspace(tiny_run, tmp_path, monkeypatch):
    """A git repository with every file that the pages name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(bootstrap, "RESAMPLES", 50)
    for name, files in (("solutions.csv", DEMO[:120]), ("more.csv", DEMO[120:])):
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("code", "group"), *((each.read_text(), each.parent.name) for each in files)])
    shutil.copytree(DEMO[0].parent, "src")
    shutil.make_archive("class", "zip", "src")
    shutil.copyfile(DEMO[0], "a.py"), shutil.copyfile(DEMO[1], "b.py")
    Path("mine.yaml").write_text("dataset_name: demo")
    Path("vectors.txt").write_text("print 0.12 -0.40\nrange 0.31 0.02\n")
    shutil.copytree(tiny_run, "RUN")
    commit = "-c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false commit -m Start"
    for words in ("init", "add .", commit, "update-ref refs/remotes/origin/main HEAD"):
        subprocess.run(["git", *words.split()], check=True, capture_output=True)


@pytest.mark.parametrize("page", ["README.md", "docs/training.md", "docs/tokenizers.md", "docs/formats.md"])
def test_every_command_and_example_runs(workspace, tiny_run, page, capsys):
    shutil.copytree(tiny_run, "runs/first")
    commands = re.findall(r"python (\w+)\.py([^&>#\n]*)", "".join(blocks(page)))
    assert commands
    for script, flags in commands:
        if "--resume" in flags:  # test_faults.py has runs to resume
            continue
        if script in ("train", "preprocess"):  # these two stand in for the downloads
            flags += f" {SMALL}" + " --dataset_name demo" * ("--dataset_name" not in flags)
        assert importlib.import_module(script).main(shlex.split(flags)) == 0, (script, flags, capsys.readouterr())
    for example in blocks(page, "python"):
        exec(example, {})


def test_the_demo_runs_at_its_real_size_and_learns(workspace):
    for script, flags in re.findall(r"python (\w+)\.py([^&>#\n]*)", blocks("README.md")[0]):
        assert importlib.import_module(script).main(shlex.split(flags)) == 0
    assert Run.open().info["validation"]["validation_f1"] > 0.75


def test_every_benchmark_that_a_page_names_starts(capsys):
    names = {name for page in PAGES for name in re.findall(r"-m benchmarks\.(\w+)", page.read_text(encoding="utf-8"))}
    for name in sorted(names):
        with pytest.raises(SystemExit, match="0"):
            importlib.import_module(f"benchmarks.{name}").main(["--help"])
        assert f"benchmarks.{name}" in capsys.readouterr().out


def test_every_link_between_pages_leads_to_a_heading():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(((?!http)[\w./]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], page
