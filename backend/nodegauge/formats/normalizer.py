"""Tells a file's format from its content, and reads it."""

import difflib
import re
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import datetime

from nodegauge.formats import archives, job_output, result_file
from nodegauge.formats.content import Content
from nodegauge.formats.documents import json_values
from nodegauge.formats.jobs import JOB_FORMATS, JobFormat
from nodegauge.formats.over_limit import OverLimit
from nodegauge.formats.parsed import Parsed
from nodegauge.formats.programs import PROGRAMS
from nodegauge.formats.reading import Gatherer
from nodegauge.formats.recipes import WHOLE_FILE_FORMATS, Recipe
from nodegauge.formats.section import Program
from nodegauge.formats.tables import delimited, json_rows, parquet, text, workbook
from nodegauge.formats.tables.table import read_table, read_tables
from nodegauge.model import limits
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.measurement import Hints

FORMAT_NAMES = (*WHOLE_FILE_FORMATS, *(program.name for program in PROGRAMS))

_RESULT_FILE = re.compile(rf'"format"\s{{0,9}}:\s{{0,9}}"{result_file.MARK}"')
_NEVER_IN_TEXT = re.compile(r"[\x02-\x06\x0e-\x1a\x1c-\x1e]")
_NOT_READ = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook; save it as .xlsx or CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; use gzip",
    b"7z\xbc\xaf": "a 7-Zip archive; use zip or tar",
    b"%PDF": "a PDF; send the program's own output",
    b"\x7fELF": "a program; send its output",
}


class Unrecognized(Refused):
    """A file in no format that we know."""


def parse(
    data: bytes,
    hints: Hints,
    recipes: Sequence[Recipe] = (),
    unpacked_bytes: int = limits.UNPACKED_BYTES,
    *,
    whole: bool = False,
) -> Parsed:
    """The measurements or jobs in a file. Raises `Refused` if it holds none.

    A caller that will want the `whole` table saves time by saying so.
    """
    check_size(len(data))
    reader = _reader(hints, recipes, unpacked_bytes)
    reader.reading.compresses = not whole
    reader.read(Content.of(data))
    return reader.reading.finish()


def check_size(size: int) -> None:
    if size > limits.UNPACKED_BYTES:
        raise Refused(f"the file is over the limit of {limits.UNPACKED_BYTES // limits.MIB} MiB")


def may_list_jobs(start: bytes) -> bool:
    """Whether a file that was not read, or could not be, may name users. An archive may."""
    content = Content.of(start)
    return _is_binary(content) or archives.is_tar(content) or "jobid" in content.opening.lower()


def check_hints(hints: Hints, recipes: Sequence[Recipe] = ()) -> None:
    """Refuse hints that `parse` would refuse with any file."""
    _reader(hints, recipes, 0)


def _is_binary(content: Content) -> bool:
    """One random byte in twelve is a control character that no text has."""
    return len(_NEVER_IN_TEXT.findall(content.opening)) > len(content.opening) / 25


def _reader(hints: Hints, recipes: Sequence[Recipe], unpacked_bytes: int) -> "_Reader":
    programs = {each.name: each for each in (*PROGRAMS, *(recipe.program() for recipe in recipes))}
    reader = _Reader(Gatherer(hints), programs, archives.Allowance(unpacked_bytes))
    return reader.asking_for(hints.format)


@dataclass(frozen=True)
class _Reader:
    reading: Gatherer
    programs: dict[str, Program]
    allowance: archives.Allowance
    wanted: str | None = None
    depth: int = 0
    time: datetime | None = None  # of a wrapped command: it has a zone, and the output's may not
    node: str | None = None
    only_checks: bool = False  # a command that failed gives no result, but may say what was wrong

    def asking_for(self, name: str | None) -> "_Reader":
        wanted = (name or "").strip().lower()
        known = sorted({*FORMAT_NAMES, *self.programs})
        if wanted and wanted not in known:
            near = difflib.get_close_matches(wanted[:100], known, 1)
            advice = f"did you mean {near[0]}?" if near else f"choose from {', '.join(known)}"
            raise Refused(f"there is no format {quoted(wanted)}; {advice}")
        return replace(self, wanted=wanted or None)

    def _deeper(self) -> "_Reader":
        if self.depth >= limits.ARCHIVE_NESTING:
            raise OverLimit(f"archives are nested deeper than the limit of {self.depth}")
        return replace(self, depth=self.depth + 1)

    def _may_be(self, name: str) -> bool:
        return self.wanted in (None, name)

    def read(self, content: Content) -> None:
        if inner := archives.decompressed(content, self.allowance):
            (self if archives.is_tar(inner) else self._deeper()).read(inner)
        elif archives.is_tar(content):
            self._deeper()._read_members(archives.tar_members(content, self.allowance))
        elif archives.is_zip(content):
            self._read_zip(content, archives.opened_zip(content, self.allowance))
        elif content.head.startswith(parquet.MAGIC) and self._may_be("parquet"):
            read_table("parquet", parquet.sheet(content, self.allowance), self.reading)
        elif _RESULT_FILE.search(content.opening) or self.wanted == "nodegauge":
            for document in json_values(content.text()):
                self._read_result_file(result_file.ResultFile.of(document))
        elif self._may_be("jsonl") and json_rows.looks_like(content):
            for part in json_rows.sheets(content):
                read_table("jsonl", part, self.reading)
        elif self._may_be("csv") and (sheet := delimited.find_sheet(content)):
            read_table("csv", sheet, self.reading)
        elif listing := self._job_format(content, sure=True):
            listing.read(content, self.reading)
        elif _is_binary(content) or not self._read_job_output(content):
            if listing := self._job_format(content, sure=False):
                listing.read(content, self.reading)
            elif _is_binary(content) or not self._read_own_tables(content):
                raise self._unrecognized(content)

    def _read_own_tables(self, content: Content) -> bool:
        """Tables in a user's columns come last, since programs print tables too."""
        if self.time and not self.wanted:  # nobody is there to be asked about a wrapped command's
            return False
        if self._may_be("jsonl") and (sheet := json_rows.flat_sheet(content)):
            read_table("jsonl", sheet, self.reading)
            return True
        sheets = text.sheets(content) if self._may_be("csv") else []
        read_tables("csv", sheets, self.reading)
        return bool(sheets)

    def _job_format(self, content: Content, sure: bool) -> JobFormat | None:
        if self.wanted or _is_binary(content) or self.time:
            return JOB_FORMATS.get(self.wanted or "")
        fits = (f for f in JOB_FORMATS.values() if (f.is_sure if sure else f.looks_like)(content))
        return next(fits, None)

    def _read_members(self, members: Iterable[tuple[str, Content]]) -> None:
        names = 0
        for name, content in members:
            if not archives.is_litter(name):
                names += 1
                self.reading.archived_files += 1
                with self.reading.member(name):
                    self.read(content)
        if not names:
            raise Refused("the archive holds no file")

    def _read_zip(self, content: Content, archive: zipfile.ZipFile) -> None:
        if workbook.is_open_document(archive):
            raise Refused("this is an OpenDocument file; save it as .xlsx or CSV")
        if not workbook.is_workbook(archive):
            self._deeper()._read_members(archives.zip_members(archive))
            return
        for name, sheets in workbook.sheets(content):
            is_alone = not name and not self.reading.count  # then its refusal is the file's
            with nullcontext() if is_alone else self.reading.member(name or "the other sheets"):
                if not sheets:
                    raise Refused("it holds no table")
                read_tables("xlsx", sheets, self.reading)

    def _read_job_output(self, content: Content) -> bool:
        programs = [each for each in self.programs.values() if self._may_be(each.name)]
        runs = job_output.find_runs(
            content.blocks(), programs, self.reading.defaults, bool(self.wanted)
        )
        found = False
        for name, run in runs:
            found, run.time = True, self.time or run.time
            run.node = self.node or run.node
            if run.failed_check or not self.only_checks:
                self.reading.add_run(name, run)
        return found

    def _read_result_file(self, result: result_file.ResultFile) -> None:
        for run in result.kernel_runs():
            self.reading.add_run("nodegauge", run)
        for wrapped in result.commands:
            # The collector chose its node, and has the scheduler's name for it.
            alone = wrapped.node if wrapped.node == result.node else None
            replace(self, node=alone)._read_result_file(wrapped)
        if command := result.command:
            timed = result.run(command.benchmark or "command")
            timed.add("wall_time", command.seconds, "s")
            if command.exit_status != 0:
                timed.failure = f"the command ended with exit status {command.exit_status}"
                replace(self._deeper(), only_checks=True)._read_wrapped(command, result)
            elif not self._deeper()._read_wrapped(command, result):
                timed.failure = "its output shows that it failed"
            self.reading.add_run("nodegauge", timed)

    def _read_wrapped(
        self, command: result_file.WrappedCommand, result: result_file.ResultFile
    ) -> bool:
        """Read a command's output in the collector's circumstances. False if it only failed."""
        reading, scope = self.reading, result.run("")
        outer, failed = reading.defaults, reading.failed_runs
        results = reading.count - reading.failed_checks
        scope.node = reading.node(scope.node or "")
        reading.defaults = outer.under(scope)
        try:
            with reading.member("output"):
                reader = replace(self.asking_for(command.format or self.wanted), time=scope.time)
                reader = replace(reader, wanted=None) if reader.wanted == "nodegauge" else reader
                try:
                    content = Content.of(command.output.encode(errors="replace"))
                    (reader._read_job_output if self.only_checks else reader.read)(content)
                except Unrecognized:
                    if reader.wanted:
                        raise
        finally:
            reading.defaults = outer
        return reading.count - reading.failed_checks > results or reading.failed_runs == failed

    def _unrecognized(self, content: Content) -> Unrecognized:
        if not content.opening.strip():
            return Unrecognized("the file is empty")
        for magic, what in _NOT_READ.items():
            if content.head.startswith(magic):
                return Unrecognized(f"the file is {what}")
        if self.wanted in WHOLE_FILE_FORMATS:
            return Unrecognized(f"this is no {self.wanted} table")
        if self.wanted:
            return Unrecognized(f"the file holds no output of {self.wanted}")
        if (
            "\n" not in content.opening
            and len(content.opening) > 300
            and "\r" not in content.opening
        ):
            return Unrecognized(
                "the file is in no known format, and has no line breaks; "
                "with curl, send it with --data-binary, since -d drops them"
            )
        return Unrecognized(
            "the format is not known: no benchmark's output, and no table of numbers; "
            "a recipe can describe it"
        )
