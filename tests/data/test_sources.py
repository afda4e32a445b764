import hashlib
import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlparse

import numpy as np
import pytest

from clonegraph.data import dataset, sources
from clonegraph.data.corpus import Corpus
from clonegraph.errors import InputError

DEMO = Path(sources.__file__).parent / "demo"
POOLC = "PoolC/1-fold-clone-detection-600k-5fold"
CONVERTED = "refs/convert/parquet"


@pytest.fixture
def hub(tmp_path, samples, monkeypatch):
    """A stand-in for the Hub on loopback. It serves one data set in PoolC's layout, and whatever is `publish`ed."""
    from huggingface_hub import constants, hf_api

    folder = samples.poolc(tmp_path / "served")
    (folder / "loader.py").write_text("raise SystemExit")
    commits, fetched = {}, []

    def publish(folder, revision="main"):
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}
        commit = hashlib.sha1(repr(files).encode()).hexdigest()
        commits[revision] = commits[commit] = commit, files
        return commit

    publish(folder)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, status, body = urlparse(self.path).path, 200, b""
            route = re.fullmatch(rf"(?:/api)?/datasets/{POOLC}(?:/(\w+)/([^/]+)/?(.*))?", path)
            kind, revision, name = (unquote(part or "") for part in route.groups()) if route else ("", "none", "")
            commit, files = commits.get(revision or "main", (None, None))
            if not commit:
                status = 404
            elif kind == "tree":
                tree = [
                    {"type": "file", "path": name, "size": len(data), "oid": commit} for name, data in files.items()
                ]
                body = json.dumps(tree).encode()
            elif kind == "resolve":
                body = files[name]
                fetched.extend([name] if self.command == "GET" else [])
            else:
                siblings = [{"rfilename": name} for name in files]
                body = json.dumps({"id": POOLC, "sha": commit, "siblings": siblings}).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
            missing = "RevisionNotFound" if route else "RepoNotFound"
            self.send_header(*(("X-Repo-Commit", commit) if commit else ("X-Error-Code", missing)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(hf_api.api, "endpoint", endpoint)
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub-cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        server.folder, server.fetched, server.publish = folder, fetched, publish
        yield server
        server.shutdown()


def test_poolc_from_the_hub_equals_a_local_copy_and_then_works_offline(load, hub):
    fingerprint = load(hub.folder).fingerprint
    assert load(POOLC).fingerprint == fingerprint
    assert [name.endswith(".parquet") for name in hub.fetched] == [True] * 3
    hub.shutdown()
    hub.server_close()
    assert load(POOLC).fingerprint == fingerprint


def test_an_unknown_data_set_and_an_unreachable_hub_are_named(load, hub):
    with pytest.raises(InputError, match="nobody/nothing is neither a file or folder here nor a Hub data set"):
        load("nobody/nothing")
    hub.shutdown()
    hub.server_close()
    with pytest.raises(InputError, match="could not be fetched from the Hub"):
        load(POOLC)


def test_a_revision_is_recorded_and_can_be_pinned(load, hub, samples, tmp_path):
    before = load(POOLC)
    commit = hub.publish(samples.write(tmp_path / "new" / "rows.parquet", samples.snippets()).parent)
    assert load(POOLC).report["data"]["revision"] == commit
    assert load(f"{POOLC}@{before.report['data']['revision']}").fingerprint == before.fingerprint
    with pytest.raises(InputError, match="has no revision v9"):
        load(f"{POOLC}@v9")


@pytest.mark.parametrize("form", ["card", "folders", "converted"])
def test_configurations_are_never_merged(load, hub, samples, tmp_path, form):
    folder = tmp_path / "configured"
    names = {"card": "{}.parquet", "folders": "{}/train.parquet", "converted": "{}/train/0000.parquet"}
    for name, problems in (("easy", range(12)), ("hard", range(20, 34))):
        samples.write(folder / names[form].format(name), samples.snippets(problems))
    if form == "card":
        entries = "".join(f"- config_name: {name}\n  data_files: {name}.parquet\n" for name in ("easy", "hard"))
        (folder / "README.md").write_text(f"---\nconfigs:\n{entries}---\nOur data")
    hub.publish(tmp_path / "nothing")
    hub.publish(folder, CONVERTED if form == "converted" else "main")
    assert [load(POOLC, dataset_config=name).report["data"]["rows"] for name in ("easy", "hard")] == [48, 56]
    with pytest.raises(InputError, match="choose one of easy, hard with --dataset_config"):
        load(POOLC)
    with pytest.raises(InputError, match="medium"):
        load(POOLC, dataset_config="medium")


@pytest.mark.parametrize("split", ["train", "partial-train"])
def test_the_parquet_copy_is_found_past_stray_files_but_not_taken_in_part(load, hub, samples, tmp_path, split):
    (main := tmp_path / "main").mkdir()
    (main / "LICENSE.txt").write_text("MIT")
    (main / "info.json").write_text('{"version": 1}')
    hub.publish(main)
    samples.write(tmp_path / "copy" / "default" / split / "0000.parquet", samples.snippets())
    commit = hub.publish(tmp_path / "copy", CONVERTED)
    if split == "train":
        assert load(POOLC).report["data"]["revision"] == commit
    else:
        with pytest.raises(InputError, match="partial-train is the Hub's cut-off copy"):
            load(POOLC)


def test_a_mistyped_file_is_not_looked_up_on_the_hub(load, hub):
    with pytest.raises(InputError, match="no such file or folder"):
        load("data/pairs.csv")


def test_a_cut_off_or_missing_shard_is_named(load, samples, tmp_path):
    folder = samples.poolc(tmp_path / "poolc")
    shard = folder / "data" / "train-00001-of-00002.parquet"
    shard.write_bytes(shard.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"train-00001-of-00002\.parquet cannot be read; it may be cut off"):
        load(folder)
    shard.unlink()
    with pytest.raises(InputError, match="1 of the 2 shards of train"):
        load(folder)


def test_a_table_in_two_formats_is_read_once(load, samples, tmp_path):
    samples.write(tmp_path / "both" / "solutions.parquet", samples.snippets())
    write_lines(tmp_path / "both" / "solutions.jsonl", samples.snippets())
    data = load(tmp_path / "both").report["data"]
    assert (data["rows"], data["files_ignored_examples"]) == (48, ["solutions.jsonl"])


@pytest.mark.parametrize(
    "names", [("solutions.parquet", "solutions.jsonl"), ("leetcode.parquet", "placement-test.jsonl")]
)
def test_different_tables_in_a_folder_are_all_read(load, samples, tmp_path, names):
    samples.write(tmp_path / "both" / names[0], samples.snippets())
    write_lines(tmp_path / "both" / names[1], samples.snippets(range(20, 24)))
    (tmp_path / "both" / "info.json").write_text('{\n"version": 1\n}')
    report = load(tmp_path / "both").report
    assert (report["data"]["rows"], report["data"]["files_ignored_examples"]) == (64, ["info.json"])
    assert report["splits"]["test"]["problems"] == 2


def test_a_table_of_no_split_beside_splits_is_left_out_only_if_nothing_is_lost(load, samples, tmp_path):
    folder = tmp_path / "data"
    samples.write(folder / "train.parquet", samples.snippets(range(8)))
    samples.write(folder / "test.parquet", samples.snippets(range(8, 12)))
    samples.write(folder / "problems.parquet", [{"problem": "p0", "title": "Sum"}])
    samples.write(folder / "all.parquet", samples.snippets())
    assert load(folder).report["data"]["files_ignored_examples"] == ["all.parquet", "problems.parquet"]
    samples.write(folder / "all.parquet", samples.snippets(range(13)))
    with pytest.raises(InputError, match=r"all\.parquet names no split"):
        load(folder)


def write_demo(folder, layout):
    for problem, source in enumerate(sorted(path for path in DEMO.iterdir() if path.is_dir())[:40]):
        for n, file in enumerate(sorted(source.glob("*.py"))):
            path = folder / layout(problem, n)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.read_bytes())
    return folder


@pytest.mark.parametrize(
    "layout",
    [
        lambda problem, n: f"contest{problem // 4}/{'ABCD'[problem % 4]}/{n}.py",
        lambda problem, n: f"site{problem // 20}/contest{problem // 4}/{'ABCD'[problem % 4]}/python/{n}.py",
        lambda problem, n: f"task{problem}/{('early', 'late')[n % 2]}/{n}.py",
        lambda problem, n: f"task{problem}/student{n}/main.py",
    ],
)
def test_the_problem_is_found_at_whatever_depth_it_lies(load, tmp_path, layout):
    corpus = load(write_demo(tmp_path / "code", layout))
    assert np.bincount(corpus.groups).tolist() == [6] * 40


def test_folders_that_could_be_problems_at_two_depths_need_a_choice(load, tmp_path):
    folder = write_demo(tmp_path / "code", lambda problem, n: f"task{problem}/student{n}/first.py")
    for path in list(folder.rglob("first.py")):
        path.with_name("second.py").write_text(path.read_text() + "print(1)\n")
    with pytest.raises(InputError, match="give --group_column 1 or --group_column 2"):
        load(folder)
    assert load(folder, group_column="1").groups.max() == 39


def test_a_folder_saved_by_datasets_is_read(load, samples, tmp_path):
    datasets = pytest.importorskip("datasets")
    splits = {"train": samples.pairs(range(8)), "val": samples.pairs(range(8, 14))}
    saved = datasets.DatasetDict({name: datasets.Dataset.from_list(rows) for name, rows in splits.items()})
    saved.save_to_disk(tmp_path / "saved")
    assert load(tmp_path / "saved").report["splits"] == load(samples.poolc(tmp_path / "poolc")).report["splits"]


@pytest.mark.parametrize("layout", ["{group}/{id}.py", "code/{group}/src/{id}.py", "{split}/python/{group}/{id}.py"])
def test_a_folder_per_problem_is_read_in_any_encoding(load, samples, tmp_path, layout):
    rows = samples.split_snippets()
    rows[0]["code"] = '# 合計を計算して表示するプログラムです\nprint("こんにちは、世界。日本語の文字列です")\n'
    for number, row in enumerate(rows):
        (path := tmp_path / "problems" / layout.format(**row)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(row["code"].encode("utf-8" if number else "shift_jis"))
    (tmp_path / "problems" / "notes.md").write_text("Our problems")
    corpus = load(tmp_path / "problems")
    assert {row["code"]: row["group"] for row in corpus.snippets.to_pylist()} == {r["code"]: r["group"] for r in rows}
    assert corpus.report["data"]["files_ignored_examples"] == ["notes.md"]
    assert corpus.report["splits"]["test"]["problems"] == (3 if "split" in layout else 2)


def write_lines(path, records):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def test_bigclonebench_keeps_its_test_pairs_whole_and_in_order(load, tmp_path):
    folder = tmp_path / "bcb"
    functions = {f"0{n}": f"int f(int a) {{ return a + {n}; }}" for n in range(12)}
    functions["00"] = functions["08"].replace("a", "b")
    write_lines(folder / "data.jsonl", [{"func": code, "idx": name} for name, code in functions.items()])
    lists = {
        "train": "00\t01\t1\n01\t02\t1\n02\t03\t0\n",
        "valid": "04\t05\t1\n06\t07\t0\n",
        "test": "011\t08\t0\n08\t09\t1\n09\t010\t0\n",
    }
    for name, text in lists.items():
        (folder / f"{name}.txt").write_text(text)
    corpus = load(folder, max_test_samples=2)
    ids = corpus.snippets["id"].to_pylist()
    assert "".join(f"{ids[a]}\t{ids[b]}\t{label}\n" for a, b, label in corpus.splits["test"].pairs) == lists["test"]
    assert corpus.splits["train"].pairs.tolist() == [[1, 2, 1], [2, 3, 0]]
    assert corpus.report["leakage"]["removed"]["train"]["examples"] == [{"id": "00", "copy_of": "08"}]
    assert set(corpus.snippets["language"].to_pylist()) == {"java"}
    (folder / "test.txt").write_text("08\t09\t1\n08\t99\t0\n")
    with pytest.raises(InputError, match=r"test\.txt, row 2: data\.jsonl has no function with id '99'"):
        load(folder)


def test_the_hubs_bigclonebench_is_java_with_its_test_pairs_whole(load, samples, tmp_path):
    for split, name in enumerate(("train", "validation", "test")):
        rows = [
            {"id": n, "id1": n, "id2": n + 1, "label": n % 3 == 0}
            | {f"func{side + 1}": f"int f(int a) {{ return a + {n + side}; }}" for side in (0, 1)}
            for n in range(split * 12, split * 12 + 9)
        ]
        samples.write(tmp_path / "bcb" / "data" / f"{name}-00000-of-00001.parquet", rows)
    corpus = load(tmp_path / "bcb", max_test_samples=4)
    assert corpus.splits["test"].pairs[:, 2].tolist() == [1, 0, 0] * 3
    assert set(corpus.snippets["language"].to_pylist()) == {"java"}


def test_a_table_with_only_the_columns_of_poj_104_is_no_benchmark(load, samples):
    rows = samples.split_snippets()
    corpus = load([{"label": row.pop("group")[1:]} | row for row in rows])
    assert (corpus.report["data"]["benchmark"], list(corpus.report["parsing"])) == (False, ["python"])


@pytest.mark.parametrize("key", ["index", "id"])  # in its repository, and on the Hub
def test_poj_104_keeps_every_test_query(load, tmp_path, key):
    for split, name in enumerate(("train", "valid", "test")):
        numbers = range(split * 6, split * 6 + 6)
        records = [{"label": str(n // 3), key: str(n), "code": f"int main() {{ return {n % 17}; }}"} for n in numbers]
        write_lines(tmp_path / "poj" / f"{name}.jsonl", records)
    corpus = load(tmp_path / "poj")
    assert corpus.snippets["id"].take(corpus.splits["test"].snippets).to_pylist() == [str(n) for n in range(12, 18)]
    assert corpus.report["leakage"]["removed"]["train"]["snippets"] == 1
    assert set(corpus.snippets["language"].to_pylist()) == {"cpp"}


def test_other_code_is_not_silently_taken_for_python(load, samples):
    rows = [row | {"code": f"int f(int a) {{ return a + {n}; }}"} for n, row in enumerate(samples.snippets())]
    with pytest.raises(InputError, match="do not parse as python; give --language"):
        load(rows)
    assert load(rows, language="java").report["parsing"]["java"]["problems"] == {}


def test_code_that_does_not_parse_is_kept_and_counted(load, samples):
    rows = samples.snippets()
    rows[0]["code"], rows[1]["code"] = "def ((((", "pass"
    assert load(rows).report["parsing"] == {
        "python": {
            "snippets": 48,
            "problems": {"syntax_error": 1},
            "empty_graphs": {"syntax_error": 1, "no_data_flow": 1},
        }
    }


def test_a_rerun_neither_hashes_reads_nor_parses(load, samples, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "SETTLED_SECONDS", -1)
    folder = samples.poolc(tmp_path / "poolc")
    report = load(folder).report
    monkeypatch.setattr(sources, "file_digest", None)
    for name in ("read_pool", "analyse_all", "find_near_duplicates"):
        monkeypatch.setattr(dataset, name, None)
    assert load(folder).report == report


@pytest.mark.parametrize("settled", [-1, 2])
def test_changed_data_of_the_same_size_and_date_is_read_again(load, samples, tmp_path, monkeypatch, settled):
    monkeypatch.setattr(sources, "SETTLED_SECONDS", settled)
    write_lines(path := tmp_path / "rows.jsonl", samples.snippets())
    before, stat = load(path), path.stat()
    path.write_text(path.read_text().replace("count *", "count +"))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    after = load(path)
    assert "count +" in after.snippets["code"][0].as_py()
    assert before.pool_key != after.pool_key
    assert before.fingerprint != after.fingerprint


def test_a_damaged_cache_is_rebuilt(load, samples, tmp_path):
    path = samples.write(tmp_path / "table.parquet", samples.snippets())
    report = load(path).report
    for file in (tmp_path / ".cache").glob("*/*.arrow"):
        file.write_bytes(b"damaged")
    assert load(path).report == report


def test_a_saved_corpus_loads_as_it_was(load, samples, tmp_path):
    corpus = load(samples.snippets(), objective="pair", class_weighting="on")
    corpus.save(tmp_path / "copy")
    copy = Corpus.load(tmp_path / "copy")
    assert copy.snippets.equals(corpus.snippets)
    assert copy.parsed.to_pylist() == corpus.parsed.to_pylist()
    assert (copy.class_weights, copy.report, copy.fingerprint) == ((1, 1), corpus.report, corpus.fingerprint)
    assert np.array_equal(copy.groups, corpus.groups)
    for name, split in corpus.splits.items():
        assert np.array_equal(copy.splits[name].pairs, split.pairs)
        assert np.array_equal(copy.splits[name].snippets, split.snippets)
    facts = tmp_path / "copy" / "corpus.json"
    facts.write_text(facts.read_text().replace('"format_version": 2', '"format_version": 99'))
    with pytest.raises(InputError, match="format version 99"):
        Corpus.load(tmp_path / "copy")
