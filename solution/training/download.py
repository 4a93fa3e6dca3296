"""A recipe's source that is fetched from its publisher, and kept in the cache ready to train on."""

import gzip
import hashlib
import random
import shutil
import tarfile
from collections.abc import Iterable, Iterator
from itertools import compress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, Self

import orjson
from pydantic import BaseModel, ConfigDict, Field, HttpUrl, model_validator

from solution.errors import InputError, ShoptalkError, first_line
from solution.files.records import read_records
from solution.files.stored import sha256_of
from solution.notices import log
from solution.resources import cache_folder
from solution.settings import Settings
from solution.training.convert import command as converting
from solution.training.convert.source import PublishedDataset
from solution.training.convert.table.settings import TableColumns

_INHERITED = {"templates", "encoder", "multilingual_encoder"}
_SILENT_SECONDS = 60.0


class Download(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    url: HttpUrl
    sha256: str | None = None
    member: str | None = None  # the name of a file in a tar archive
    rows: int | None = Field(None, gt=0)  # to keep, drawn at random
    convert: converting.DataSet | None = None
    products: HttpUrl | None = None  # ESCI's
    settings: dict[str, Any] = {}  # flags of `convert`

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.settings and not self.convert:
            raise ValueError("settings are flags of `convert`; name the conversion too")
        if self.products and self.convert != "esci":
            raise ValueError('products is for convert = "esci"; leave it out')
        if self.rows and self._suffix not in (".jsonl", ".parquet") and not self._is_data_set:
            raise ValueError("rows are drawn only from Parquet and JSON Lines; leave it out")
        TableColumns.load(**self.settings)
        return self

    @property
    def file(self) -> Path:
        """Its name changes with any key, so an edited recipe never meets an older download."""
        digest = hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()
        suffix = ".jsonl" if self.convert or self._suffix == ".parquet" else self._suffix
        return cache_folder() / "data-1" / f"{Path(self._name).stem}-{digest[:12]}{suffix}"

    @property
    def _name(self) -> str:
        return PurePosixPath(self.member or self.url.path or "").name.removesuffix(".gz") or "data"

    @property
    def _suffix(self) -> str:
        return Path(self._name).suffix

    @property
    def _is_data_set(self) -> bool:
        """Its rows are drawn once converted, since several of the file's make one question."""
        return self.convert not in (None, "table")

    def prepare(self, scratch: Path, shared: Settings) -> Path:
        fetched = _fetched(self.url, scratch)
        if self.sha256 and (found := sha256_of(fetched)) != self.sha256.lower():
            raise ShoptalkError(f"{self.url}: its SHA-256 is {found}, not the recipe's; check both")
        work = scratch / self.file.stem
        work.mkdir()
        path = self._unpacked(fetched, work / f"unpacked{self._suffix}")
        if not self._is_data_set:
            path = _drawn(path, self.rows, work / "drawn.jsonl")
        if self.convert:
            products = _fetched(self.products, scratch) if self.products else None
            flags = TableColumns.load(**shared.model_dump(include=_INHERITED) | self.settings)
            source = PublishedDataset(path, products, encoding=flags.encoding)
            converting.convert(self.convert, source, path := work / "converted.jsonl", flags)
        return _drawn(path, self.rows, work / "drawn.jsonl") if self._is_data_set else path

    def _unpacked(self, fetched: Path, out: Path) -> Path:
        if self.member:
            with tarfile.open(fetched) as archive, out.open("wb") as file:
                named = (entry for entry in archive if Path(entry.name).match(self.member))
                if not (content := next(filter(None, map(archive.extractfile, named)), None)):
                    raise InputError(f"it holds no {self.member}; check the recipe")
                shutil.copyfileobj(content, file)
        elif fetched.suffix == ".gz":
            with gzip.open(fetched) as unzipped, out.open("wb") as file:
                shutil.copyfileobj(unzipped, file)
        else:
            out.hardlink_to(fetched)
        return out


def fetch(downloads: Iterable[Download], shared: Settings) -> None:
    """Those that the cache lacks. Each appears whole or not at all, and the originals are deleted."""
    if not (missing := [download for download in downloads if not download.file.exists()]):
        return
    folder = missing[0].file.parent
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as scratch:
        for download in (download for download in missing if not download.file.exists()):
            try:
                download.prepare(Path(scratch), shared).replace(download.file)
            except (tarfile.TarError, EOFError, OSError, ValueError) as error:
                raise ShoptalkError(f"cannot use {download.url}: {first_line(error)}") from error


def _fetched(url: HttpUrl, scratch: Path) -> Path:
    """Once, however many sources read it."""
    import httpx

    digest = hashlib.sha256(str(url).encode()).hexdigest()[:12]
    path = scratch / f"{digest}{PurePosixPath(url.path or '').suffix}"
    if path.exists():
        return path
    log.info("downloading %s", url)
    try:
        with (
            httpx.stream("GET", str(url), follow_redirects=True, timeout=_SILENT_SECONDS) as reply,
            path.open("wb") as file,
        ):
            file.writelines(reply.raise_for_status().iter_bytes())
    except httpx.HTTPError as error:
        raise ShoptalkError(
            f"cannot download {url}: {first_line(error)}; try again, or name your own copy as "
            "that source's `file`"
        ) from error
    return path


def _drawn(path: Path, count: int | None, out: Path) -> Path:
    """`count` rows or all, as JSON Lines. Any other file that is wanted whole stays as it is."""
    if path.suffix != ".parquet" and count is None:
        return path
    rows = (_parquet_rows if path.suffix == ".parquet" else _json_rows)(path, count)
    with out.open("wb") as file:
        file.writelines(orjson.dumps(row, default=str) + b"\n" for row in rows)
    return out


def _json_rows(path: Path, count: int | None) -> Iterator[Any]:
    """A row is an object, or a conversation's list of texts."""
    is_kept = _draw(sum(1 for _ in read_records(path, lists=1)), count)
    return compress((record.value for record in read_records(path, lists=1)), is_kept)


def _parquet_rows(path: Path, count: int | None) -> Iterator[Any]:
    """A nested column's parts become columns, such as `translation.en`."""
    import pyarrow
    import pyarrow.parquet

    file, start = pyarrow.parquet.ParquetFile(path), 0
    is_kept = _draw(file.metadata.num_rows, count)
    for batch in file.iter_batches():
        kept = pyarrow.table(batch).filter(is_kept[start : start + len(batch)])
        start += len(batch)
        yield from kept.flatten().to_pylist()


def _draw(total: int, count: int | None) -> list[bool]:
    chosen = set(random.Random(0).sample(range(total), min(total, count or total)))
    return [row in chosen for row in range(total)]
