import json
from types import SimpleNamespace

import pytest

import detect
from clonegraph import Detector
from clonegraph.runs import Run

PRIMES = """\
def primes_below(limit):
    sieve = [True] * limit
    for factor in range(2, int(limit ** 0.5) + 1):
        if sieve[factor]:
            for multiple in range(factor * factor, limit, factor):
                sieve[multiple] = False
    return [number for number in range(2, limit) if sieve[number]]
print(primes_below(int(input())))
"""
WORDS = """\
def commonest_word(text):
    counts = {}
    for word in text.lower().split():
        counts[word] = counts.get(word, 0) + 1
    best = max(counts.values())
    return sorted(word for word, count in counts.items() if count == best)[0]
print(commonest_word(input()))
"""
GCD = "a, b = map(int, input().split())\nwhile b:\n    a, b = b, a % b\nprint(a)\n"


class Programs:
    primes, words, gcd = PRIMES, WORDS, GCD
    primes_commented = "# mine\r\n" + PRIMES.replace(":\n", ":  # é\n").replace("\n", "\r\n")
    primes_renamed = PRIMES.replace("sieve", "flags").replace("factor", "k").replace("primes_below", "solve")


@pytest.fixture(scope="session")
def programs():
    return Programs


@pytest.fixture(scope="session")
def detector(tiny_run):
    return Detector.load(tiny_run)


@pytest.fixture
def write(tmp_path):
    """Write {relative path: text or bytes} under a folder, and return the folder."""

    def write(files, folder="code"):
        for name, content in files.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / folder

    return write


@pytest.fixture
def searched(tmp_path, monkeypatch, capsys):
    """Run the command with no model at hand. The JSON result gains its exit `status` and what it `printed`."""

    def searched(*words):
        def refuse(*_):
            raise AssertionError("a search for copies must not open a run")

        with monkeypatch.context() as patch:
            if "--run" not in words:
                patch.setattr(Run, "open", refuse)
            status = detect.main([*map(str, words), "--fail_on_clones", "--output", str(tmp_path / "found.json")])
        printed = "".join(capsys.readouterr())
        assert status != 2, printed
        return SimpleNamespace(**json.loads((tmp_path / "found.json").read_text()), status=status, printed=printed)

    return searched
