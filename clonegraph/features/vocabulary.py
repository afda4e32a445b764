"""Fit a byte-level BPE or a word-level tokenizer, and read word vectors in GloVe's format."""

import json
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

from clonegraph.errors import InputError
from clonegraph.features.cutting import Boundary, cut

SPECIAL_TOKENS = ("<s>", "<pad>", "</s>", "<unk>", "<mask>")  # in id order

# Merges are learned on a sample: a token worth a place in the vocabulary is frequent in any sample of this size.
SAMPLE_CHARACTERS_PER_TOKEN = 250
MIN_SAMPLE_CHARACTERS = 1_000_000
MAX_CHARACTERS_PER_TEXT = 4_000  # so that one huge file cannot choose the vocabulary


def fit_bpe(
    texts: Iterable[str], *, vocab_size: int, boundary: Boundary, split_probability: float, seed: int
) -> Tokenizer:
    """A byte-level BPE of at most `vocab_size` tokens, whose merges are learned inside the chunks that `cut` gives."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    _require_room(vocab_size, len(SPECIAL_TOKENS) + len(alphabet), "one token for each byte")
    joiner = "\0" if boundary == "nul" else " "
    steps: list[pre_tokenizers.PreTokenizer] = [pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)]
    if boundary != "none" and split_probability == 1:
        # Rules out any token across a joiner, even one made of joiners alone, and lets the encoder cache its words.
        steps.insert(0, pre_tokenizers.Split(joiner, "merged_with_next"))

    rng = random.Random(seed)
    sample = _sample(texts, max(MIN_SAMPLE_CHARACTERS, SAMPLE_CHARACTERS_PER_TOKEN * vocab_size), rng)
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.train_from_iterator(
        [list(_attach(cut([text], boundary, split_probability, rng), joiner)) for text in sample],
        trainers.BpeTrainer(
            vocab_size=vocab_size - len(SPECIAL_TOKENS), min_frequency=2, initial_alphabet=alphabet, show_progress=False
        ),
    )

    # A merge that spelled "</s>" would hand source text that token's id, so it goes, with all that is built on it.
    learned = dict.fromkeys(alphabet)
    merges = []
    for left, right in json.loads(tokenizer.to_str())["model"]["merges"]:
        if left in learned and right in learned and left + right not in SPECIAL_TOKENS:
            learned[left + right] = None
            merges.append((left, right))
    tokenizer.model = models.BPE(_number(learned), merges)
    return _with_special_tokens(tokenizer)


def fit_words(
    texts: Iterable[str], *, vocab_size: int, min_frequency: int, extra_words: Iterable[str] = ()
) -> Tokenizer:
    """A word-level tokenizer of at most `vocab_size` tokens; any other word becomes `<unk>`.

    Ids go to the special tokens, then to the words of `texts` by falling count and then spelling, then, while there
    is room, to `extra_words` in their own order.
    """
    _require_room(vocab_size, len(SPECIAL_TOKENS) + 1, "one word")
    # A word spelled "</s>" would be looked up as that token, so it is read as "<" and "/s>".
    special_opening = "|".join(rf"\A<(?={re.escape(token[1:])}\z)" for token in SPECIAL_TOKENS)
    splitter = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Split(Regex(special_opening), "isolated")]
    )

    def words_of(text: str) -> list[str]:
        return [word for word, _ in splitter.pre_tokenize_str(text)]

    counts: Counter[str] = Counter()
    for spelling, count in Counter(chain.from_iterable(text.split(" ") for text in texts)).items():
        for word in words_of(spelling):
            counts[word] += count
    frequent = sorted(
        (word for word, count in counts.items() if count >= min_frequency), key=lambda word: (-counts[word], word)
    )
    words = dict.fromkeys(frequent)
    room = vocab_size - len(SPECIAL_TOKENS)
    for word in extra_words:
        if len(words) >= room:
            break
        if words_of(word) == [word]:  # no text could ever be encoded as any other
            words.setdefault(word)

    tokenizer = Tokenizer(models.WordLevel(_number(islice(words, room)), unk_token="<unk>"))
    tokenizer.pre_tokenizer = splitter
    return _with_special_tokens(tokenizer)


def spans_words(tokenizer: Tokenizer) -> bool:
    """Whether a token may cross a space. If not, source tokens can be encoded one by one, with the same ids."""
    return tokenizer.pre_tokenizer is None or len(tokenizer.pre_tokenizer.pre_tokenize_str("a b")) == 1


def read_glove(path: str | Path) -> tuple[list[str], np.ndarray]:
    """The words of a file of `word 0.1 0.2 ...` lines, in order, and their vectors as [words, width] float32.

    A word2vec header (`count width`) is skipped. A word that is listed again keeps its first vector.
    """
    rows = _read_fields(Path(path))
    first = list(islice(rows, 2))
    if len(first) == 2 and _is_header(first[0][1], first[1][1]):
        del first[0]
    if not first:
        raise InputError(f"{path}: the file holds no word vectors")
    width = len(first[0][1]) - 1
    if width == 0:
        raise InputError(f"{path}, line {first[0][0]}: expected a word and then numbers, separated by spaces")

    vectors: dict[str, np.ndarray] = {}
    for line, fields in chain(first, rows):
        word = fields[:-width]  # published files have a few words with spaces in them, such as ". . ."
        if not word or (len(word) > 1 and re.fullmatch(r"[-+]?\.?\d[\d.eE+-]*", word[-1])):
            raise InputError(f"{path}, line {line}: expected {width} numbers after the word, found {len(fields) - 1}")
        try:
            with np.errstate(over="ignore"):
                vector = np.array(fields[-width:], dtype=np.float32)
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        if not np.isfinite(vector).all():
            raise InputError(f"{path}, line {line}: the vector holds a number that is not finite")
        vectors.setdefault(" ".join(word), vector)
    return list(vectors), np.stack(list(vectors.values()))


def _read_fields(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The number and the fields of each line that has any. Streams, since these files reach gigabytes."""
    try:
        with path.open("rb") as file:
            for line, data in enumerate(file, start=1):
                # Split as bytes, since a no-break space is part of a word here.
                if text := b" ".join(data.split()).decode("utf-8-sig").strip(" "):
                    yield line, text.split(" ")
    except UnicodeDecodeError:
        raise InputError(f"{path}, line {line}: word vectors must be uncompressed UTF-8 text") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read word vectors: {error.strerror}") from None


def _is_header(fields: list[str], next_fields: list[str]) -> bool:
    return len(fields) == 2 and fields[0].isdecimal() and fields[1] == str(len(next_fields) - 1)


def _sample(texts: Iterable[str], characters: int, rng: random.Random) -> Iterator[str]:
    """Distinct texts, drawn until they hold `characters`; the order in which they came plays no part."""
    distinct = sorted({text[:MAX_CHARACTERS_PER_TEXT] for text in texts})
    rng.shuffle(distinct)
    while distinct and characters > 0:
        characters -= len(distinct[-1])
        yield distinct.pop()


def _attach(chunks: Iterable[str], joiner: str) -> Iterator[str]:
    """Move the joiner that ends a chunk to the start of the next, so that it costs no token of its own."""
    carried = ""
    for chunk in chunks:
        body = chunk.removesuffix(joiner)
        if carried or body:
            yield carried + body
        carried = chunk[len(body) :]


def _number(tokens: Iterable[str]) -> dict[str, int]:
    return {token: index for index, token in enumerate(chain(SPECIAL_TOKENS, tokens))}


def _with_special_tokens(tokenizer: Tokenizer) -> Tokenizer:
    tokenizer.add_special_tokens(list(SPECIAL_TOKENS))
    tokenizer.encode_special_tokens = True  # tokenizer.json does not keep this: set it again after loading
    return tokenizer


def _require_room(vocab_size: int, least: int, content: str) -> None:
    if vocab_size < least:
        raise InputError(f"vocab_size must be at least {least} to hold the special tokens and {content}: {vocab_size}")
