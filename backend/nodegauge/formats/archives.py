"""Opens gzip, bzip2, xz, tar and zip within the limits. Nothing is ever written to disk."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, cast

from nodegauge.formats.content import BLOCK_BYTES, Content
from nodegauge.formats.over_limit import OverLimit
from nodegauge.model import limits
from nodegauge.model.errors import Refused

_COMPRESSED: dict[bytes, Callable[[IO[bytes]], io.BufferedIOBase]] = {
    b"\x1f\x8b": lambda stream: gzip.GzipFile(fileobj=stream),
    b"BZh91AY": bz2.BZ2File,
    b"\xfd7zXZ\x00": lzma.LZMAFile,
}
# What the standard library raises for damaged data, which is nearly anything.
DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)


class Allowance:
    """What is left of one upload's limits, over all the archives within it."""

    def __init__(self, unpacked_bytes: int) -> None:
        self._most_bytes = unpacked_bytes
        self._bytes = self._members = 0

    def take_bytes(self, count: int) -> None:
        self._bytes += count
        if self._bytes > self._most_bytes:
            raise OverLimit(
                f"unpacked, the file is over the limit of {self._most_bytes // limits.MIB} MiB; "
                "send its parts one by one, or use nodegauge import"
            )

    def take_members(self, count: int) -> None:
        self._members += count
        if self._members > limits.ARCHIVE_MEMBERS:
            raise OverLimit(
                f"the archive is over the limit of {limits.ARCHIVE_MEMBERS:,} members; "
                "use nodegauge import"
            )


def decompressed(content: Content, allowance: Allowance) -> Content | None:
    """What a compressed file holds. It is measured now, and unpacked again as it is read."""
    magic = b"BZh9" + content.head[4:] if content.head.startswith(b"BZh") else content.head
    opener = next((open_ for start, open_ in _COMPRESSED.items() if magic.startswith(start)), None)
    if opener is None:
        return None
    inner = Content(lambda: cast(IO[bytes], opener(content.open())))
    _measure(inner, allowance)
    return inner


def _measure(content: Content, allowance: Allowance) -> None:
    try:
        with content.open() as stream:
            while block := stream.read(BLOCK_BYTES):
                allowance.take_bytes(len(block))
    except OverLimit:
        raise
    except DAMAGE:
        raise Refused("the compressed data is damaged or cut off; send the file again") from None


def is_tar(content: Content) -> bool:
    return content.head[257:262] == b"ustar"


def is_zip(content: Content) -> bool:
    return content.head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def whole_tar(archive: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    """Its members, and an error if it is cut off between two, which tarfile takes for the end."""
    yield from archive
    archive.fileobj.seek(archive.offset)
    if archive.fileobj.read(tarfile.BLOCKSIZE) != tarfile.NUL * tarfile.BLOCKSIZE:
        raise EOFError


def tar_members(content: Content, allowance: Allowance) -> Iterator[tuple[str, Content]]:
    try:
        with content.open() as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            # Counted first, so that too many are refused before any is read.
            members = []
            for member in whole_tar(archive):
                allowance.take_members(1)
                members.append(member)
            for member in members:
                if member.issparse():
                    allowance.take_bytes(member.size)
                # Links are never followed.
                if member.isfile() and (inside := archive.extractfile(member)):
                    yield member.name, Content.of(inside.read())
    except OverLimit:
        raise
    except (*DAMAGE, OverflowError, MemoryError):
        raise Refused("the tar archive is damaged or cut off; send the file again") from None


def opened_zip(content: Content, allowance: Allowance) -> zipfile.ZipFile:
    data = content.read()
    # Before the directory is read, since each of its entries costs memory.
    if (entries := data.count(b"PK\x01\x02")) > limits.ARCHIVE_MEMBERS:
        allowance.take_members(entries)
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except DAMAGE:
        raise Refused("the zip archive is damaged or cut off; send the file again") from None
    allowance.take_members(len(archive.filelist))
    # zipfile yields no more than the declared size, but only deflate is unpacked step by step.
    allowance.take_bytes(sum(member.file_size for member in archive.filelist))
    for member in archive.filelist:
        if member.flag_bits & 1:
            raise Refused("the zip archive is encrypted; send it without a password")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Refused("the zip archive uses a rare compression; pack it with plain zip or tar")
    return archive


def zip_members(archive: zipfile.ZipFile) -> Iterator[tuple[str, Content]]:
    for member in archive.filelist:
        if not member.filename.endswith("/"):
            content = Content(partial(archive.open, member))
            _measure(content, Allowance(member.file_size))
            yield member.filename, content


def is_litter(name: str) -> bool:
    """What macOS and Windows add to a folder."""
    folders, _, base = name.rpartition("/")
    return "__MACOSX" in folders or base.startswith("._") or base in (".DS_Store", "Thumbs.db")
