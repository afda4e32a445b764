from dataclasses import replace

from test_own_names import every_language

from clonegraph.source.analysis import analyse
from clonegraph.source.languages import LANGUAGES
from clonegraph.source.probes import PROBES, analysis_digest

# Without and with the structure columns. Stored runs hold these: if one changes, their scores change too.
DIGESTS = {
    "python": ("2c6d547abdb6281c", "5ff7cf1e219f8ce9"),
    "java": ("e8c657a14a533ec4", "588b7adf54d6a1ab"),
    "c": ("ba83198d2bdeecab", "ad91e4683b843d0b"),
    "cpp": ("e1eb1cf0d2730437", "a67dbace806112eb"),
    "csharp": ("29817aa60a686d28", "452b1904de7c0871"),
    "javascript": ("0867e4bcbefac123", "7068306adc5dde67"),
    "typescript": ("6a5efcfb085f6d70", "54e3b4648f7db1a5"),
    "go": ("fcadd5a09cb43bea", "6fa8b61bce7e5368"),
    "rust": ("2d7dd7007cf9be48", "49fe9a9490738c0e"),
    "ruby": ("6e15cc6f87d5b15a", "e483af221fa56a8c"),
    "php": ("c42da14e603195fc", "7b0c69111d4832a0"),
}


@every_language
def test_the_analysis_that_stored_runs_rely_on_has_not_changed(language):
    assert analyse(PROBES[language], language).problem is None
    assert (analysis_digest(language), analysis_digest(language, structure=True)) == DIGESTS[language]


def test_a_changed_table_changes_the_digest(monkeypatch):
    for change in ({"atoms": ""}, {"flow": {}}, {"variables": {}}):
        with monkeypatch.context() as patch:
            patch.setitem(LANGUAGES, "java", replace(LANGUAGES["java"], **change))
            assert analysis_digest.__wrapped__("java") != DIGESTS["java"][0]
