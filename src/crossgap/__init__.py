"""Adapt a policy trained in simulation to a real robot, from unlabelled logs.

Each command is a function of the same name here. They load on first use, so that `--help` and
`crossgap.runtime` start quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

from crossgap.errors import CrossgapError

if TYPE_CHECKING:
    from crossgap import vision
    from crossgap.jobs.adapt import adapt
    from crossgap.jobs.collect import collect
    from crossgap.jobs.compare import compare
    from crossgap.jobs.diagnose import diagnose
    from crossgap.jobs.evaluate import evaluate
    from crossgap.jobs.inspect import inspect
    from crossgap.jobs.replay import replay
    from crossgap.jobs.train import train
    from crossgap.studies.demo import demo
    from crossgap.studies.study import study

__all__ = [
    "CrossgapError",
    "adapt",
    "collect",
    "compare",
    "demo",
    "diagnose",
    "evaluate",
    "inspect",
    "replay",
    "study",
    "train",
    "vision",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'crossgap' has no attribute {name!r}")
    if name == "vision":
        return importlib.import_module("crossgap.vision")
    package = "studies" if name in ("demo", "study") else "jobs"
    module = importlib.import_module(f"crossgap.{package}.{name}")
    return importlib.import_module("crossgap.jobs.config").configurable(getattr(module, name))
