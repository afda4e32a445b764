import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import detect

MANUAL = (Path(detect.__file__).parent / "docs" / "detect.md").read_text(encoding="utf-8")


@pytest.fixture
def workspace(tiny_run, programs, write, monkeypatch):
    """A repository with all that the manual names."""
    files = {"a.py": programs.primes, "b.py": programs.words, "new.py": programs.primes_renamed}
    files |= {f"{folder}/{name}": files[name] for folder in ("src", "lib", "corpus") for name in ("a.py", "b.py")}
    root = write(files | {"skeleton.py": programs.gcd, "in.csv": "file1,file2\na.py,b.py\n", ".gitignore": "runs/"})
    monkeypatch.chdir(root)
    for name in ("class", "this_year", "last_year"):
        shutil.make_archive(name, "zip", write({"s1/a.py": programs.primes, "s2/a.py": programs.primes_renamed}, name))
    shutil.copytree(tiny_run, "runs/my-run")
    commit = "-c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false commit -m Start"
    for words in ("init", "add .", commit, "update-ref refs/remotes/origin/main HEAD"):
        subprocess.run(["git", *words.split()], check=True, capture_output=True)


def test_every_command_in_the_manual_runs(workspace, capsys):
    commands = re.findall(r"(?m)^python detect\.py (.*)", MANUAL)
    assert commands
    for words in commands:
        assert detect.main(shlex.split(words, comments=True)) == 0, (words, capsys.readouterr())
    assert "renamed copy" in Path("report.html").read_text(encoding="utf-8")


def test_the_python_example_runs(workspace, capsys):
    [example] = re.findall(r"(?s)```python\n(.*?)```", MANUAL)
    exec(example, {})
    assert "class.zip/s1 class.zip/s2 1.0" in capsys.readouterr().out
