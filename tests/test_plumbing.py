import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from clonegraph.errors import InputError
from clonegraph.storage import check_output, new_folder, replacing, write_text

ROOT = Path(__file__).parents[1]
PARSE_FOR_EVER = """
from clonegraph.cli import command
from clonegraph.source import parsing
parsing._to_arrow = lambda batch, convert=parsing._to_arrow: print(flush=True) or convert(batch)
raise SystemExit(command(lambda _: parsing.analyse_all(["a = b\\n" * 20_000] * 999, ["python"] * 999, workers=2))())
"""


def python(*words, **environment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, *map(str, words)], cwd=ROOT, env=os.environ | environment, **pipes)


def test_a_console_that_cannot_show_a_name_gets_its_escape(tmp_path):
    (tmp_path / "张.py").write_text("a = 1")
    process = python("dfg_parser.py", tmp_path / "张.py", PYTHONIOENCODING="cp1252")
    assert b"\\u5f20.py" in process.communicate()[0]
    assert process.returncode == 0


@pytest.mark.parametrize("lines", [1, 5000])
def test_a_reader_that_stops_early_gets_no_message(tmp_path, lines):
    (tmp_path / "a.py").write_text("a = 1\n" * lines)
    with python("dfg_parser.py", tmp_path / "a.py") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize("saving", ["replacing", "new_folder"])
def test_the_next_save_clears_what_a_killed_one_left(tmp_path, saving):
    target = tmp_path / "out[1]"
    killed = f"with storage.{saving}(Path({str(target)!r})) as partial: partial.touch(); os._exit(9)"
    python("-c", f"import os; from pathlib import Path; from clonegraph import storage\n{killed}").communicate()
    assert len(list(tmp_path.iterdir())) == 1
    (busy := tmp_path / f".{os.getppid()}.partial.{target.name}").touch()
    write_text(target, "whole")
    assert set(tmp_path.iterdir()) == {target, busy}


def test_a_failed_save_keeps_the_old_file(tmp_path):
    write_text(tmp_path / "a", "old")
    with pytest.raises(OSError, match="full"), replacing(tmp_path / "a") as partial:
        partial.write_text("half")
        raise OSError("full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("exists", [False, True])
def test_an_export_that_failed_does_not_block_its_retry(tmp_path, exists):
    folder = tmp_path / "export"
    if exists:
        folder.mkdir()
    with pytest.raises(OSError, match="full"), new_folder(folder) as partial:
        (partial / "half").touch()
        raise OSError("full")
    with new_folder(folder) as partial:
        (partial / "whole").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["export", "whole"]
    with pytest.raises(InputError, match="not empty"), new_folder(folder):
        pass


def test_an_output_is_refused_if_it_is_an_input_or_cannot_be_written(tmp_path):
    (source := tmp_path / "in.csv").touch()
    (tmp_path / "link.csv").symlink_to(source)
    for output, cause in [("in.csv", "inputs"), ("link.csv", "inputs"), (".", "folder"), ("in.csv/a", "cannot write")]:
        with pytest.raises(InputError, match=cause):
            check_output(tmp_path / output, ["missing", source])
    check_output(tmp_path / "new" / "out.csv", [source])
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("victim", ["worker", "parent"])
def test_a_kill_during_parsing_leaves_no_process_and_no_traceback(victim):
    with python("-c", PARSE_FOR_EVER) as process:
        process.stdout.readline()
        workers = [each for each in psutil.Process(process.pid).children() if "--process-name" in each.cmdline()]
        (process if victim == "parent" else workers[0]).kill()
        _, errors = process.communicate(timeout=60)  # the pipes close when the last worker has ended
    assert len(workers) == 2
    if victim == "worker":
        assert process.returncode == 2
        assert b"was killed" in errors
        assert b"Traceback" not in errors
