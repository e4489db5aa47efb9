"""Uploaded files, sorted into records: a .cfg with its .dat, a .cff, a table of samples, or a zip of these."""

import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from diagnostics.waveform.recording import Recording
from fleet.formats.comtrade.read import read_cff, read_comtrade
from fleet.formats.records import FormatError

File: TypeAlias = tuple[str, bytes]

MAX_BYTES = 128 * 2**20  # for one record, and for all that one zip holds
MAX_ZIP_MEMBERS = 2000
_PAIR = (".cfg", ".dat")
_COMPANIONS = (".hdr", ".inf")
_TABLES = (".csv", ".tsv", ".txt")
_TOO_LARGE = f"is over the limit of {MAX_BYTES // 2**20} MB"
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Bundle:
    """The files of one record, as they were sent."""

    name: str
    files: tuple[File, ...] = ()
    defect: str = ""

    def read(self) -> Recording:
        if self.defect:
            raise FormatError(self.defect)
        if sum(len(content) for _, content in self.files) > MAX_BYTES:
            raise FormatError(f"The record {_TOO_LARGE}.")
        contents = {_ending(name): content for name, content in self.files}
        ending = _ending(self.name)
        if ending == ".cff":
            return read_cff(contents[ending])
        if ending in _TABLES:
            from fleet.formats.comtrade.samples import read_samples  # its table reader is slow to import

            return read_samples(contents[ending])
        if ending not in (*_PAIR, *_COMPANIONS):
            raise FormatError("This is not a recording. Send a .cfg with its .dat, a .cff, a .csv or a .zip of them.")
        for needed in _PAIR:
            if needed not in contents:
                stem = _last_part(self.name)[:-4]
                raise FormatError(f"{stem}{needed} is missing. A COMTRADE record needs its .cfg and .dat together.")
        return read_comtrade(contents[".cfg"], contents[".dat"])

    @property
    def digest(self) -> str:
        """The same for the same record, whatever its files are called and whether or not they were zipped."""
        parts = (hashlib.sha256(content).digest() for name, content in self.files if _ending(name) not in _COMPANIONS)
        return hashlib.sha256(b"".join(sorted(parts))).hexdigest()


def is_recording(name: str) -> bool:
    return _ending(name) in (*_PAIR, *_COMPANIONS, ".cff", ".zip")


def base_name(name: str) -> str:
    """A file's name as it is stored: with no folders, and nothing unprintable."""
    return "".join(char if char.isprintable() else "_" for char in _last_part(name))[-255:]


def gather(files: Iterable[File]) -> list[Bundle]:
    return list(each_bundle(files))


def each_bundle(files: Iterable[File]) -> Iterator[Bundle]:
    """Zips come last and are opened one at a time."""
    files = list(files)
    yield from _paired(file for file in files if _ending(file[0]) != ".zip")
    for name, content in files:
        if _ending(name) == ".zip":
            try:
                yield from _paired(_unzipped(name, content))
            except FormatError as error:
                yield Bundle(name, defect=str(error))


def bundles_at(paths: Iterable[Path | str]) -> Iterator[Bundle]:
    """The records that `paths` name, in order. Each file brings the others of its record from its folder."""
    names = list(map(str, paths))
    named_stems = {_stem(name) for name in names if _ending(name) in (".cfg", ".cff")}
    for name in names:
        if _ending(name) in (".dat", *_COMPANIONS) and _stem(name) in named_stems:
            continue
        try:
            members = {name: Path(name)} | {name[:-4] + other[-4:]: Path(other) for other in _beside(name)}
            if sum(path.stat().st_size for path in members.values()) > MAX_BYTES:
                yield Bundle(name, defect=f"The record {_TOO_LARGE}.")
            else:
                yield from each_bundle([(own, path.read_bytes()) for own, path in members.items()])
        except OSError as error:
            yield Bundle(name, defect=f"The file cannot be opened: {error.strerror}.")


def _beside(name: str) -> list[str]:
    """The other files of a .cfg or a .dat."""
    if (own := _ending(name)) not in _PAIR:
        return []
    stem = name[: -len(own)]
    spellings = ([stem + e, stem + e.upper(), stem + e.title()] for e in (*_PAIR, *_COMPANIONS) if e != own)
    found = [next((other for other in others if os.access(other, os.F_OK)), "") for others in spellings]
    if not found[0]:  # the stem may differ in case too
        wanted = Path(stem).name.casefold() + _PAIR[own == ".cfg"]
        found[0] = next((str(path) for path in Path(name).parent.iterdir() if path.name.casefold() == wanted), "")
    return list(filter(None, found))


def _last_part(name: str) -> str:
    return name.replace("\\", "/").rpartition("/")[2]


def _ending(name: str) -> str:
    stem, dot, ending = _last_part(name).rpartition(".")
    return (dot + ending).lower() if stem else ""


def _stem(name: str) -> str:
    return name[: len(name) - len(_ending(name))].casefold()


def _paired(files: Iterable[File]) -> Iterator[Bundle]:
    groups: dict[object, list[File]] = {}
    for position, file in enumerate(files):
        shared = _ending(file[0]) in (*_PAIR, *_COMPANIONS, ".cff")
        groups.setdefault(_stem(file[0]) if shared else position, []).append(file)
    for group in groups.values():
        group = sorted(dict.fromkeys(group), key=lambda file: [_ending(file[0]) != e for e in (".cff", *_PAIR)])
        clash = len({_ending(name) for name, _ in group}) < len(group)
        yield Bundle(group[0][0], tuple(group), "Two different files have this name. Send them apart." if clash else "")


def _unzipped(name: str, content: bytes) -> list[File]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [member for member in archive.infolist() if not _last_part(member.filename).startswith(".")]
            wanted = [m for m in members if is_recording(m.filename) and _ending(m.filename) != ".zip"]
            wanted = wanted or [member for member in members if _ending(member.filename) in _TABLES]
            _check_members(members, wanted)
            return [(f"{name}/{member.filename}", archive.open(member).read(member.file_size)) for member in wanted]
    except FormatError:
        raise
    except _ZIP_ERRORS as error:
        raise FormatError(f"The zip cannot be opened: {str(error)[:120]}.") from None


def _check_members(members: list[zipfile.ZipInfo], wanted: list[zipfile.ZipInfo]) -> None:
    if any(_ending(member.filename) == ".zip" for member in members):
        raise FormatError("The zip holds other zips. Send those instead.")
    if not wanted:
        raise FormatError("The zip holds no .cfg, .cff or .csv file.")
    if len(wanted) > MAX_ZIP_MEMBERS or sum(member.file_size for member in wanted) > MAX_BYTES:
        raise FormatError(f"Unpacked, the zip {_TOO_LARGE} or {MAX_ZIP_MEMBERS:,} files. Send it in parts.")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in wanted):
        raise FormatError("The zip uses an unusual compression. Zip it again with the default (deflate).")
