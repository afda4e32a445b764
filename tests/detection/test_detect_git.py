import random
import shutil
import subprocess
from pathlib import Path

import pytest

from clonegraph.detection.changes import read_changes
from clonegraph.detection.entries import on_disk
from clonegraph.detection.files import ReadOptions, read_entries, read_sources
from clonegraph.detection.ignoring import Patterns
from clonegraph.detection.repository import common_repository
from clonegraph.errors import InputError

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

FOLDERS = ["", "a/", "b/", "a/a/", "a/b/", "a/b/a/", "b/a.py/", "a b/", "é/"]
FILES = ["b.py", "ab.py", "z.py", "é.py", "!b.py", "#b.py", "[b].py", "-.py"]
NAMES = ["*", "**", "*", "**", "a", "b", "a", "*.py", "b.py", "a*", "*b*", "?", "??", "?.py", "a.py", "a b", "é", "***"]
ODD_NAMES = (
    r"[z-a].py [a-c]* [!a]* [^b].py [[:alpha:]].py [[:no:]]* \!b.py \#b.py #b.py \[b].py [b].py []b].py [b b\ [a-]*"
)
ODD_NAMES += r" [\]-b]* [[]* *[[:punct:]]*.py a\ b *b*p* **.py [a/]"


@pytest.fixture(autouse=True)
def no_personal_settings(monkeypatch, tmp_path):
    for name in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))


def git(folder, *words):
    command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "init.defaultBranch=main", *words]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout.decode()


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "work")


def program(name):
    return "".join(f"{name}_{line} = {line}\n" for line in range(10))


def kept(place, root):
    return {file.path for file in read_entries([(place, on_disk(place))], ReadOptions(root=root)).files}


def random_gitignore(draw):
    lines = []
    for _ in range(draw.randint(1, 4)):
        names = [
            draw.choice(NAMES if draw.random() < 0.8 else ODD_NAMES.split()) for _ in range(draw.choice([1, 1, 2, 3]))
        ]
        lines.append(draw.choice(["", "", "!", "!", "/", "!/"]) + "/".join(names) + draw.choice(["", "", "", "/", " "]))
    return draw.choice(["\n", "\r\n"]).join(lines)


def test_without_a_repository_the_files_kept_are_those_that_git_keeps(write, tmp_path):
    root = write({folder + name: "" for folder in FOLDERS for name in FILES})
    git(tmp_path, "init", "-q", "--bare", "judge")
    reported = ["*\n!*/\n!a/*.py", "a/**\n!a/b.py", "a/**/", "[z-a].py", "\ufeffa\n"]
    for seed in range(100):
        draw = random.Random(seed)
        rules = {f"{folder}.gitignore": random_gitignore(draw) for folder in ("", "a/", "a/b/")}
        write(rules := dict.fromkeys(rules, "") | {".gitignore": reported[seed]} if seed < len(reported) else rules)
        listed = git(root, f"--git-dir={tmp_path}/judge", "--work-tree=.", "ls-files", "-zo", "--exclude-standard")
        assert kept(root, root) == {name for name in listed.split("\0") if name.endswith(".py")}, rules


def test_a_pattern_of_many_stars_does_not_hang():
    patterns = Patterns().extended("", b"*a" * 40 + b"b\n" + b"**/a/" * 40 + b"b")
    assert not patterns.ignores("a" * 200) and not patterns.ignores("a/" * 99 + "c")
    assert patterns.ignores("a" * 200 + "b") and patterns.ignores("a/" * 99 + "b")


def test_in_a_repository_git_decides_and_paths_start_at_its_top(write):
    files = [
        "src/a.py",
        "src/made.py",
        "src/forced_made.py",
        "src/mine.py",
        "src/own/made.py",
        "src/own/x.py",
        "out/b.py",
    ]
    root = write(dict.fromkeys(files, "") | {".gitignore": "*made.py\nout/\n", "src/own/.gitignore": "x.py"})
    for folder in (root, root / "src/own"):
        git(folder, "init", "-q")
    write({".git/info/exclude": "mine.py\n"})
    git(root, "add", "-f", "src/forced_made.py")
    assert common_repository([root / "src", root / "out/b.py"]) == root
    assert common_repository([root, root / "src/own"]) is None
    assert kept(root / "src", root) == {"src/a.py", "src/forced_made.py", "src/own/made.py"}
    assert kept(root / "out", root) == {"out/b.py"}  # ignored, but named


def test_a_repositorys_settings_run_no_program(write):
    root = write({"a.py": "print(1)"})
    git(root, "init", "-q")
    commit(root)
    git(root, "config", "core.fsmonitor", "touch ran;")
    assert kept(root, root) == {"a.py"} and not changes(root, "HEAD").changed
    assert not (root / "ran").exists()


@pytest.fixture
def project(write):
    files = {
        f"{name}.py": program(Path(name).name) for name in ["src/a", "src/b", "src/c", "src/d é", "src/e", "lib/f"]
    }
    root = write(files | {".gitignore": "made.py\n"})
    git(root, "init", "-q")
    commit(root)
    git(root, "checkout", "-qb", "work")
    return root


def changes(root, ref, *places, **options):
    paths = [root / place for place in places or ["."]]
    options = ReadOptions(root=common_repository(paths), **options)
    return read_changes(ref, paths, read_sources(paths, options).files, options)


def test_a_change_includes_committed_uncommitted_and_untracked_work(project, write):
    write({"src/a.py": program("a") + "a = 1\n"})
    commit(project)
    write({"src/b.py": program("other"), "src/new.py": program("c"), "src/made.py": "", "lib/f.py": ""})
    write({"src/c.py": program("c").replace("\n", "\r\n"), "src/gen/x.py": "x = 1"})
    found = changes(project, "main", "src", exclude=("gen",))
    assert found.changed == {"src/a.py", "src/b.py", "src/new.py"}
    assert {file.path: file.code for file in found.before} == {
        f"src/{name}.py": program(name) for name in ["a", "b", "c", "d é", "e"]
    }
    assert changes(project, "HEAD", "src/a.py", "src/new.py").changed == {"src/new.py"}


def test_a_renamed_file_is_followed_whether_or_not_git_was_told(project, write):
    git(project, "mv", "src/a.py", "src/moved.py")
    commit(project)
    (project / "lib/f.py").rename(project / "src/f.py")
    (project / "src/b.py").unlink()
    write({"src/edited.py": program("b") + "b = 1\n", "src/twin.py": program("f")})
    found = changes(project, "main", "src")
    before = {file.path: file.code for file in found.before}
    assert found.changed == {"src/edited.py", "src/twin.py"}
    assert [before[f"src/{name}.py"] for name in ("moved", "f", "edited")] == [program(name) for name in "afb"]
    assert len(before) == 6


def test_what_the_other_branch_did_meanwhile_is_no_part_of_the_change(project, write):
    git(project, "checkout", "-q", "main")
    write({"src/a.py": program("rewritten")})
    commit(project)
    git(project, "checkout", "-q", "work")
    assert not changes(project, "main").changed


def test_the_files_of_a_submodule_are_not_new(project, write):
    write({"vendor/x.py": program("a")})
    git(project / "vendor", "init", "-q")
    commit(project / "vendor")
    commit(project)
    assert not changes(project, "main").changed


def test_a_branch_named_like_a_folder_is_the_branch(project):
    git(project, "branch", "src")
    assert not changes(project, "src").changed


@pytest.mark.parametrize("ref", ["--output=x", "-h", "", "gone", "main..work", "^main", "main:src", "a; touch x", "\0"])
def test_an_odd_ref_gets_one_clear_error(project, ref):
    with pytest.raises(InputError, match="has no commit, branch or tag"):
        changes(project, ref)
    assert not git(project, "status", "--short")


def test_a_shallow_clone_and_a_plain_folder_are_named_as_the_cause(project, write, tmp_path):
    write({"src/a.py": ""})
    commit(project)
    git(tmp_path, "clone", "-q", "--depth=1", "--no-single-branch", project.as_uri(), "shallow")
    for ref in ("HEAD~1", "origin/main"):
        with pytest.raises(InputError, match=r"shallow clone.*fetch-depth: 0"):
            changes(tmp_path / "shallow", ref)
    with pytest.raises(InputError, match="git repository"):
        changes(write({"a.py": "print(1)"}, "plain"), "main")
