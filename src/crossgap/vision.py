"""The `crossgap vision` commands, as functions. They need the extra `vision`."""

import importlib
from typing import TYPE_CHECKING, Any

from crossgap.errors import needing

if TYPE_CHECKING:
    from crossgap.jobs.vision.calibrate import calibrate
    from crossgap.jobs.vision.evaluate import evaluate
    from crossgap.jobs.vision.init import init
    from crossgap.jobs.vision.predict import predict
    from crossgap.jobs.vision.render import render
    from crossgap.jobs.vision.train import train
    from crossgap.jobs.vision.tune import tune

__all__ = ["calibrate", "evaluate", "init", "predict", "render", "train", "tune"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'crossgap.vision' has no attribute {name!r}")
    with needing("vision"):
        module = importlib.import_module(f"crossgap.jobs.vision.{name}")
    return importlib.import_module("crossgap.jobs.config").configurable(getattr(module, name))
