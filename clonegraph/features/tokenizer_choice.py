"""A run's tokenizer: its checkpoint's, or one fitted on the train split."""

from pathlib import Path

from clonegraph import hub, storage
from clonegraph.cli import say
from clonegraph.config import Config
from clonegraph.data.corpus import Corpus
from clonegraph.features import vocabulary
from clonegraph.features.subtokens import CodeTokenizer, joined_texts

TOKENIZER_SETTINGS = ("tokenizer", "vocab_size", "split_boundary", "split_probability", "min_frequency")


def pretrained_tokenizer(config: Config) -> CodeTokenizer:
    tokenizer = CodeTokenizer.load(hub.model_folder(config.model_name_or_path))
    if config.compact_input:
        tokenizer.make_compact()
    return tokenizer


def fitted_tokenizer(corpus: Corpus, config: Config) -> CodeTokenizer:
    train = corpus.splits["train"].snippets

    def build(folder: Path) -> None:
        say(f"Fitting a tokenizer on {len(train):,} training snippets")
        separator = "\0" if config.tokenizer == "bpe" and config.split_boundary == "nul" else " "
        texts = joined_texts(corpus.parsed.take(train), separator)
        if config.tokenizer == "word":
            extra = vocabulary.read_glove(config.glove_path)[0] if config.glove_path else []
            backend = vocabulary.fit_words(
                texts, vocab_size=config.vocab_size, min_frequency=config.min_frequency, extra_words=extra
            )
        else:
            backend = vocabulary.fit_bpe(
                texts,
                vocab_size=config.vocab_size,
                boundary=config.split_boundary,
                split_probability=config.split_probability,
                seed=config.seed,
            )
        CodeTokenizer(backend, joined=vocabulary.spans_words(backend), separator=separator).save(folder)

    glove = config.glove_path and storage.file_digest(Path(config.glove_path))
    settings = (
        [getattr(config, name) for name in TOKENIZER_SETTINGS],
        config.seed,
        glove,
        storage.code_version("features"),
    )
    key = storage.digest(corpus.pool_key, train.tolist(), settings)
    return CodeTokenizer.load(storage.cached(Path(config.cache_dir).expanduser(), "tokenizer", key, build))
