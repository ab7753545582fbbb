"""Sending the files of a folder. The server knows those that it has."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

from nodegauge.cli.answers import read, read_upload
from nodegauge.cli.folders import File
from nodegauge.cli.survey import Survey
from nodegauge.client import ApiError, Client
from nodegauge.model.errors import Refused
from nodegauge.model.measurement import as_parameters
from nodegauge.model.upload import UploadReceipt

# The server's answers that concern one file. Any other would meet every file, and ends the import.
_THIS_FILE = (413, 422)


@dataclass(frozen=True, slots=True)
class ImportedFile:
    """What became of a file that holds results."""

    name: str
    format: str = ""
    measurements: int = 0
    warnings: Sequence[str] = ()
    upload: int | None = None
    sent_before: bool = False
    outdated: bool = False  # the server has it under other flags, or as it was before it grew
    jobs: int = 0


def try_file(survey: Survey, file: File) -> ImportedFile | None:
    """A dry run's outcome. None for a file that cannot be read."""
    try:
        data = file.read()
        parsed, _ = survey.parse(file, data, survey.hints_for(file, data))
    except (OSError, Refused) as error:
        survey.leave_out(file.name, error)
        return None
    return ImportedFile(
        file.name, parsed.format, parsed.count, parsed.warnings, jobs=parsed.job_count
    )


@dataclass(frozen=True, slots=True)
class Importer:
    """Reads each file here first, so that the server stores none that holds no result."""

    survey: Survey
    client: Client
    replaces: bool

    def send(self, file: File) -> ImportedFile | None:
        try:
            return self._send(file, file.read())
        except ApiError as error:
            if error.status not in _THIS_FILE:
                raise
            self.survey.leave_out(file.name, error)
        except (OSError, Refused) as error:
            self.survey.leave_out(file.name, error)
        return None

    def _send(self, file: File, data: bytes) -> ImportedFile:
        parsed, hints = self.survey.parse(file, data, self.survey.hints_for(file, data))
        labels = as_parameters(asdict(hints))
        send = partial(self.client.upload, data, tries=8, bulk="true", name=file.name, **labels)
        receipt = read(UploadReceipt, send())
        if self.replaces and (earlier := read_upload(self.client, receipt.id).repeats):
            # First, so that an interruption leaves nothing counted twice.
            self.client.delete(f"/api/v1/uploads/{earlier}")
            receipt = read(UploadReceipt, send())
        is_known = receipt.status != "pending"
        return ImportedFile(
            file.name, warnings=parsed.warnings, upload=receipt.id, sent_before=is_known
        )

    def settled(self, outcome: ImportedFile) -> ImportedFile | None:
        """The outcome once the server has read the file too."""
        assert outcome.upload is not None
        upload = read_upload(self.client, outcome.upload)
        if upload.status == "rejected":
            self.survey.leave_out(outcome.name, Refused(upload.error))
            return None
        outcome = replace(outcome, format=upload.format or "")
        if upload.repeats:
            return replace(outcome, sent_before=True, outdated=True)
        if upload.jobs:  # only the server knows its time zone and retention
            outcome = replace(outcome, jobs=upload.jobs, warnings=upload.warnings)
        return replace(outcome, measurements=upload.measurements)
