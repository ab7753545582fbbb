"""The collector's own result file: its kernels' measurements, or a wrapped command's output."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from nodegauge.formats.run import Keys, PrintedNumber, PrintedRun
from nodegauge.model import limits
from nodegauge.model.errors import Refused
from nodegauge.model.times import read_time
from nodegauge.model.traits import Quantity, Resource
from nodegauge.model.units import Better

MARK = "nodegauge-result"
VERSION = 1
_FAILURES = {"failed": "failed", "timeout": "ran out of time"}


def _key_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _word(value: object) -> object:
    return value.strip().lower() or None if isinstance(value, str) else value


_Keys = dict[str, Annotated[str | None, BeforeValidator(_key_text)]]


class _Scope(BaseModel):
    """What a measurement inherits from the file and may override."""

    node: str | None = None
    time: str | None = None
    tags: _Keys | None = None
    context: _Keys | None = None

    def written_keys(self) -> Keys:
        context = {f"context.{key}": value for key, value in (self.context or {}).items()}
        return {**(self.tags or {}), **context}

    def instant(self) -> datetime | None:
        return read_time(self.time) if self.time else None


class _Measurement(_Scope):
    metric: str
    value: float | None
    unit: str
    benchmark: str | None = None
    better: Annotated[Better | None, BeforeValidator(_word)] = None
    quantity: Annotated[Quantity | None, BeforeValidator(_word)] = None
    spread: float | None = None
    repetitions: int | None = None


class _Kernel(BaseModel):
    name: str
    status: str = "ok"
    command: bool = False  # a site's: it may fail for its set-up, and its output tells of checks
    reason: str | None = None
    resource: Annotated[Resource | None, BeforeValidator(_word)] = None
    readings: _Keys | None = None
    measurements: list[_Measurement] = Field(default_factory=list)


class WrappedCommand(BaseModel):
    benchmark: str | None = None
    exit_status: int | None = 0
    seconds: float | None = None
    output: str = ""
    format: str | None = None
    readings: _Keys | None = None


class ResultFile(_Scope):
    machine: str | None = None
    state: _Keys | None = None
    kernels: list[_Kernel] = Field(default_factory=list)
    command: WrappedCommand | None = None
    commands: list["ResultFile"] = Field(default_factory=list)  # those of a site's suite

    @classmethod
    def of(cls, document: Any) -> "ResultFile":
        if not isinstance(document, dict) or document.get("format") != MARK:
            raise Refused(f'this is no result file of the collector: its "format" is not "{MARK}"')
        version = document.get("version")
        if version != VERSION:
            newer = isinstance(version, int) and version > VERSION
            raise Refused(
                f"this result file has version {version}, and this nodegauge reads version "
                f"{VERSION}; upgrade nodegauge"
                if newer
                else f'this result file lacks "version": {VERSION}'
            )
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))[:200]
            raise Refused(f"the result file is damaged at {where!a}: {first['msg']}") from None

    def run(
        self, benchmark: str, node: str | None = None, readings: _Keys | None = None
    ) -> PrintedRun:
        """The state and the readings are of the collector's own node, and of no other."""
        run = PrintedRun(benchmark, None, self.machine, node or self.node, self.instant())
        if run.node == self.node:
            of_command = self.command.readings if self.command else None
            told = (self.state or {}) | (readings or of_command or {})
            run.keys = {f"context.{key}": value for key, value in told.items()}
        run.keys |= self.written_keys()
        return run

    def kernel_runs(self) -> Iterator[PrintedRun]:
        # A kernel that gave nothing leaves no measurement, so the others' context tells of it.
        failed = ", ".join(sorted({k.name for k in self.kernels if k.status in _FAILURES}))
        gave_any = any(k.measurements for k in self.kernels if k.status != "failed")
        for kernel in self.kernels:
            if kernel.status != "ok":
                reason = f": {kernel.reason}" if kernel.reason else ""
                yield PrintedRun(
                    kernel.name, remarks=[f"{kernel.name} {_said(kernel.status)}{reason}"]
                )
            if kernel.status == "failed" and not gave_any and not kernel.command:
                run = self.run(kernel.name)
                run.failed_check, run.resource = kernel.reason or "it failed", kernel.resource
                yield run
            # A wrong answer voids a kernel's figures; running out of time leaves whole ones true.
            if kernel.status != "failed":
                for run in self._runs_of(kernel):
                    run.note(failed=failed[: limits.VALUE_CHARACTERS] or None)
                    yield run

    def _runs_of(self, kernel: _Kernel) -> Iterator[PrintedRun]:
        runs: dict[tuple[str | None, ...], PrintedRun] = {}
        for item in kernel.measurements:
            scope = item.benchmark, item.node, item.time
            if scope not in runs:
                run = runs[scope] = self.run(
                    item.benchmark or kernel.name, item.node, kernel.readings
                )
                run.time = item.instant() or run.time
            runs[scope].figures.append(
                PrintedNumber(
                    item.metric,
                    float("nan") if item.value is None else item.value,
                    item.unit,
                    item.written_keys(),
                    item.better,
                    item.spread,
                    item.repetitions,
                    kernel.resource,
                    item.quantity,
                )
            )
        yield from runs.values()


def _said(status: str) -> str:
    return _FAILURES.get(status, f"was {status}")
