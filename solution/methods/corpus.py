"""Replies from the user's corpus, through a Tantivy index that is built once on disk."""

import hashlib
import itertools
import random
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import orjson

from solution.errors import InputError, ShoptalkError
from solution.files.stored import read_versioned, sha256_of, write_json
from solution.methods.reservoir import reservoir
from solution.methods.words import words_of
from solution.notices import log
from solution.resources import cache_folder

FORMAT = 1
MAX_CORPUS_BYTES = 4_000_000_000
# Raised when some file is read differently, so that its old index is not used.
_READERS = 2
_MANIFEST = "corpus.json"
_WRITER_BYTES = 512_000_000
_SAMPLED_PAIRS = 50_000
_MOST_QUERY_TERMS = 48


@dataclass(frozen=True, slots=True)
class Pair:
    prompt: str
    reply: str
    label: int | None = None


def within_size_limit(path: Path | None) -> Path | None:
    """For the settings to call, so that the refusal comes before any of the corpus is read."""
    if path is not None:
        files = path.rglob("*") if path.is_dir() else [path]
        size = sum(file.stat().st_size for file in files if file.is_file())
        if size > MAX_CORPUS_BYTES:
            raise InputError(
                f"{path} has {size / 1e9:.1f} GB, and a corpus may have "
                f"{MAX_CORPUS_BYTES / 1e9:.0f} GB; give a part of it"
            )
    return path


def search_terms(text: str) -> list[str]:
    """Words, but for Chinese pairs of characters, so that spaces between words change nothing."""
    words = words_of(text)
    pairs = [a + b for a, b in itertools.pairwise(words) if not (a.isascii() and b.isascii())]
    return [word for word in words if word.isascii() or len(word) > 1 or len(words) < 3] + pairs


class Corpus:
    def __init__(self, folder: Path) -> None:
        import tantivy

        self.folder = folder
        self.size: int = read_versioned(folder / _MANIFEST, "a corpus index", FORMAT)["pairs"]
        index = tantivy.Index.open(str(folder))
        self._schema, self._searcher = index.schema, index.searcher()

    @classmethod
    def open(
        cls, files: Sequence[Path], reading: str, read: Callable[[], Iterable[Pair]]
    ) -> "Corpus":
        """`reading` names what `read` does, so that another way of reading gets its own index."""
        from filelock import FileLock

        made_from = [FORMAT, _READERS, reading, *map(sha256_of, files)]
        key = hashlib.sha256(orjson.dumps(made_from)).hexdigest()
        cache = cache_folder() / "indexes"
        folder, unfinished = cache / key[:24], cache / f"{key[:24]}.partial"
        names = ", ".join(map(str, files))
        try:
            cache.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not folder.exists():
                    log.info("indexing %s, once", names)
                    shutil.rmtree(unfinished, ignore_errors=True)
                    if not _build(unfinished, read()):
                        raise InputError(
                            f"{names}: holds no reply to draw on; give a corpus with some"
                        )
                    unfinished.rename(folder)
            return cls(folder)
        except InputError:
            raise
        except (OSError, ValueError) as error:
            raise ShoptalkError(
                f"cannot use the index {folder}: {error}; delete it, or set SHOPTALK_CACHE to another folder"
            ) from error

    def search(
        self, text: str, limit: int, *, field: str = "prompt", label: int | None = None
    ) -> list[Pair]:
        """The pairs whose `field`, prompt or reply, is nearest to `text` by BM25."""
        from tantivy import Occur, Query

        terms = list(dict.fromkeys(search_terms(text)))[-_MOST_QUERY_TERMS:]
        # Each label has terms of its own, so a search within one is still a plain, fast union.
        prefix = "" if label is None else f"{label}:"
        queries = [
            Query.term_query(self._schema, field, prefix + term, index_option="freq")
            for term in terms
        ]
        union = Query.boolean_query([(Occur.Should, query) for query in queries])
        hits = self._searcher.search(union, limit, count=False).hits
        return [Pair(*orjson.loads(self._searcher.doc(address)["pair"][0])) for _, address in hits]

    def sample(self, most: int = _SAMPLED_PAIRS) -> list[Pair]:
        """A fixed random sample, for statistics that need not see the whole corpus."""
        with (self.folder / "sample.jsonl").open("rb") as file:
            return [Pair(*orjson.loads(line)) for line, _ in zip(file, range(most), strict=False)]


def _build(folder: Path, pairs: Iterable[Pair]) -> int:
    import tantivy

    schema = tantivy.SchemaBuilder()
    for field in ("prompt", "reply"):
        schema.add_text_field(field, tokenizer_name="whitespace", index_option="freq")
    schema.add_bytes_field("pair", stored=True)
    folder.mkdir()
    # One thread keeps documents in order, so that ties in a search fall the same way each build.
    writer = tantivy.Index(schema.build(), path=str(folder)).writer(_WRITER_BYTES, num_threads=1)

    def add(pair: Pair) -> bytes:
        stored = orjson.dumps([pair.prompt, pair.reply, pair.label])
        document = tantivy.Document()
        prefix = "" if pair.label is None else f"{pair.label}:"
        document.add_text("prompt", prefix + f" {prefix}".join(search_terms(pair.prompt)))
        document.add_text("reply", prefix + f" {prefix}".join(search_terms(pair.reply)))
        document.add_bytes("pair", stored)
        writer.add_document(document)
        return stored

    chance = random.Random(0)
    sample, count = reservoir(map(add, pairs), _SAMPLED_PAIRS, chance)
    writer.commit()
    writer.wait_merging_threads()
    chance.shuffle(sample)
    (folder / "sample.jsonl").write_bytes(b"\n".join(sample))
    write_json(folder / _MANIFEST, {"format": FORMAT, "pairs": count})
    return count
