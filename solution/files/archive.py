"""Zip archives, unpacked within limits into a temporary folder."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from solution.errors import InputError

MAX_UNPACKED_BYTES = 500_000_000
MAX_FILES = 2000
# zipfile stops these at a member's declared size. It unpacks a block of bzip2 or LZMA whole.
_BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)
_ENCRYPTED = 0x1


@contextmanager
def unpacked(archive: Path, is_wanted: Callable[[PurePath], bool]) -> Iterator[Path]:
    """A folder with the wanted files. An error about one of them names it in the archive."""
    with TemporaryDirectory(prefix="shoptalk-") as temporary:
        folder = Path(temporary, archive.name)
        folder.mkdir()
        try:
            _extract(archive, is_wanted, folder)
        except _DAMAGED:
            raise InputError(f"{archive}: not a whole zip archive; download it again") from None
        except OSError as error:
            raise InputError(
                f"{archive}: cannot be unpacked: {error.strerror}; check the path, or unzip it"
            ) from None
        try:
            yield folder
        except InputError as error:
            raise InputError(str(error).replace(str(folder), str(archive))) from None


def _extract(archive: Path, is_wanted: Callable[[PurePath], bool], folder: Path) -> None:
    with zipfile.ZipFile(archive) as opened:
        members = [member for member in opened.infolist() if is_wanted(PurePath(member.filename))]
        if len(members) > MAX_FILES or sum(m.file_size for m in members) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{archive}: unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB or {MAX_FILES:,} "
                "files; unzip it, and give the folder"
            )
        if any(m.compress_type not in _BOUNDED or m.flag_bits & _ENCRYPTED for m in members):
            raise InputError(
                f"{archive}: is encrypted, or not packed with Deflate; unzip it, and give the folder"
            )
        # This drops `..` and a leading slash from a name, and makes no links.
        opened.extractall(folder, members)
