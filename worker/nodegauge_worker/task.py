"""What a task is, and what it is given."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from sqlalchemy import Engine

from nodegauge_worker import tasks


@dataclass(frozen=True, slots=True)
class WorkerConfig:
    recipes: Path | None = None
    keep_uploads: timedelta | None = None
    public_url: str | None = None
    smtp_url: str | None = None
    mail_from: str | None = None


@dataclass(frozen=True, slots=True)
class Site:
    engine: Engine
    config: WorkerConfig
    send: Callable[[str], None]  # wakes the named task; may be lost, which only delays it


@dataclass(frozen=True, slots=True)
class Task:
    """A task takes no arguments: what there is to do stands in the database.

    A worker runs each task once at a time, in a process of its own; other workers may run it too.
    A task that returns True has more to do, and is woken again.
    """

    name: str
    run: Callable[[Site], object]
    every: float  # seconds between beat's calls
    time_limit: float = 3600


def all_tasks() -> list[Task]:
    modules = pkgutil.iter_modules(tasks.__path__, f"{tasks.__name__}.")
    return [task for module in modules for task in importlib.import_module(module.name).TASKS]
