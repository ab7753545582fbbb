"""Reading many files under the same flags, and summing up what they lack."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from nodegauge import formats
from nodegauge.cli.folders import File
from nodegauge.cli.path_patterns import PathPatterns
from nodegauge.cli.showing import column_lines
from nodegauge.model.columns import Column
from nodegauge.model.errors import Refused
from nodegauge.model.measurement import Hints
from nodegauge.model.plurals import counted


@dataclass
class Survey:
    """Reads files, and remembers those that it could not, or that lack a node or a time."""

    hints: Hints
    patterns: PathPatterns
    file_times: bool
    recipes: Sequence[formats.Recipe]
    unread: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by reason
    _lacking: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by column
    _columns: dict[Column, None] = field(default_factory=dict)

    def hints_for(self, file: File, data: bytes) -> Hints:
        if hints := self.patterns.hints(file.name, self.hints):
            return hints
        formats.parse(data, self.hints, self.recipes)  # a stray file needs no pattern
        raise Refused(
            "it holds results, but its path matches no --path-tags; "
            "add --path-tags '*' to take it as it is"
        )

    def parse(
        self, file: File, data: bytes, hints: Hints, *, whole: bool = False
    ) -> tuple[formats.Parsed, Hints]:
        """A file's measurements, and the hints under which the server finds the same."""
        parsed = formats.parse(data, hints, self.recipes, whole=whole)
        # Only where needed, since a hint would outrank the dates that a job script printed.
        if self.file_times and file.modified and parsed.lacks("time"):
            hints = replace(hints, time=file.modified)
            parsed = formats.parse(data, hints, self.recipes, whole=whole)
        # A table in our own columns needs no explaining.
        if any(one.use == "result" and (one.key or one.name != "value") for one in parsed.columns):
            self._columns |= dict.fromkeys(replace(one, example="") for one in parsed.columns)
        for column in ("node", "time"):
            if parsed.lacks(column, everywhere=True):
                self._lacking[column].append(file.name)
        return parsed, hints

    def leave_out(self, name: str, error: Exception) -> str:
        """Note a file as unread, and give the reason."""
        reason = (error.strerror if isinstance(error, OSError) else None) or str(error)
        self.unread[reason].append(name)
        return reason

    def gaps(self) -> Iterator[str]:
        """What to do about results that cannot be laid at a node's door, or put in order."""
        advice = {
            "node": "give --path-tags with {node}, as in '**/{node}/stream.out'",
            "time": "give --path-tags with {time}, or --file-times",
        }
        for column, names in sorted(self._lacking.items()):
            files = counted(len(names), "file")
            yield f"No {column} in {files}, such as {names[0]}: {advice[column]}."

    def column_lines(self) -> list[str]:
        return column_lines(self._columns) if self._columns else []

    def unread_lines(self, most_names: int | None = None) -> Iterator[str]:
        for reason, names in self.unread.items():
            yield f"Could not read {counted(len(names), 'file')}: {reason}"
            yield from (f"  {name}" for name in names[:most_names])
            if most_names and (rest := len(names[most_names:])):
                yield f"  and {rest:,} more"
