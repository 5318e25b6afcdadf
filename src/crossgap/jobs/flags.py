"""Every setting that the commands, job.toml and the Python API share, and how each is read."""

import math
import numbers
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple


def _as_given(value: Any) -> Any:
    return value


class Flag(NamedTuple):
    """`read` takes a flag's text or a Python value, and raises ValueError for a bad one."""

    help: str
    metavar: str = ""  # empty for a switch
    read: Callable[[Any], Any] = _as_given
    is_path: bool = False

    @property
    def is_text(self) -> bool:
        return self.read is _as_given


def _whole(least: int, most: int) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        number = _number(value)
        if not (least <= number <= most and number.is_integer()):
            raise ValueError(f"a whole number from {least:,} to {most:,}")
        return int(number)

    return read


def _number(value: Any) -> float:
    try:
        return (
            float(value)
            if isinstance(value, str | numbers.Real) and not isinstance(value, bool)
            else math.nan
        )
    except ValueError:
        return math.nan


def _seconds(value: Any) -> float:
    if not 0 < _number(value) < math.inf:
        raise ValueError("a positive number of seconds, such as 0.02")
    return float(value)


def _up_to(most: int) -> Callable[[Any], float]:
    def read(value: Any) -> float:
        if not 0 <= _number(value) <= most:
            raise ValueError(f"a number from 0 to {most}")
        return float(value)

    return read


def _sizes(value: Any) -> tuple[float, ...]:
    parts = value.split(",") if isinstance(value, str) else value
    sizes = tuple(map(_number, parts if isinstance(parts, Iterable) else [parts]))
    if not sizes or not all(0 <= size < math.inf for size in sizes):
        raise ValueError("a number of 0 or more, or one for each action with commas between them")
    return sizes


def _table(value: Any) -> tuple[float, ...]:
    parts = re.split(r"[,x×]", value.lower()) if isinstance(value, str) else value
    sides = tuple(map(_number, parts if isinstance(parts, Iterable) else [parts]))
    if len(sides) != 2 or not all(0.01 <= side <= 20 for side in sides):
        raise ValueError("two lengths of 0.01 to 20 metres, such as 0.8,0.6")
    return sides


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def _names(value: Any) -> tuple[str, ...]:
    names = [name.strip() for name in value.split(",")] if isinstance(value, str) else value
    if not (
        isinstance(names, list | tuple)
        and all(isinstance(name, str) and name for name in names)
        and len(set(names)) == len(names)
    ):
        raise ValueError("different names, with commas between them")
    return tuple(names)


def _ranges(value: Any) -> dict[str, tuple[float, float]]:
    try:
        if not isinstance(value, Mapping):
            pairs = (text.split("=") for text in ([value] if isinstance(value, str) else value))
            value = {name.strip(): span.split(":") for name, span in pairs}
        ranges = {name: (float(low), float(high)) for name, (low, high) in value.items()}
    except (ValueError, TypeError, AttributeError):
        raise ValueError("NAME=LOW:HIGH, such as g=8:12") from None
    if not all(-math.inf < low <= high < math.inf for low, high in ranges.values()):
        raise ValueError("NAME=LOW:HIGH, with LOW at most HIGH")
    return ranges


def _options(value: Any) -> dict[str, str | bool]:
    try:
        if not isinstance(value, Mapping):
            value = dict(
                text.split("=", 1) for text in ([value] if isinstance(value, str) else value)
            )
        texts = {name.strip().replace("-", "_"): str(one).strip() for name, one in value.items()}
    except (ValueError, TypeError, AttributeError):
        raise ValueError("NAME=VALUE, with no spaces") from None
    switches: dict[str, str | bool] = {"true": True, "false": False}
    return {name: switches.get(text.lower(), text) for name, text in texts.items()}


FLAGS = {
    "policy": Flag("an ONNX policy", "FILE", is_path=True),
    "real": Flag("the robot's logs: a file, a folder or a glob", "LOGS", is_path=True),
    "sim": Flag("the simulator's logs", "LOGS", is_path=True),
    "logs": Flag("a file, a folder or a glob", "LOGS", is_path=True),
    "env": Flag("a Gymnasium id, module:Id-v0 or path/to/file.py:factory", "ENV"),
    "param": Flag(
        "an argument of ENV to vary, and for a twin to fit; repeatable", "NAME=LOW:HIGH", _ranges
    ),
    "obs": Flag("the policy's inputs, in its order", "a,b,c", _names),
    "act": Flag("the policy's outputs, in its order", "u,v", _names),
    "dt": Flag("the policy's period in seconds", "SECONDS", _seconds),
    "method": Flag("auto (the default), twin, style, gp, cvae or cyclegan", "NAME"),
    "preset": Flag("the method's settings: tuned (the default), paper, or for style fast", "NAME"),
    "option": Flag("change one of the preset's settings; repeatable", "NAME=VALUE", _options),
    "drop_in": Flag("keep the expert's tensor names and shapes, and add no state", read=_switch),
    "max_change": Flag(
        "how far actions may depart from the expert's, in their units: one value, or one each",
        "SIZE",
        _sizes,
    ),
    "steps": Flag(
        "steps of training (default: 5 million in JAX, otherwise 1 million; for vision, 6000)",
        "N",
        _whole(100, 10**10),
    ),
    "ppo": Flag("change one of PPO's settings; repeatable", "NAME=VALUE", _options),
    "episodes": Flag("how many episodes to run (default: 100)", "N", _whole(1, 100_000)),
    "explore": Flag(
        "how far to stray from the policy: 0 follows it (default: 1)", "STRENGTH", _up_to(100)
    ),
    "table": Flag("a table with a row per trial", "TRIALS.csv", is_path=True),
    "group": Flag("the column that names the groups (default: strategy, method or so)", "COLUMN"),
    "metrics": Flag("the columns to test (default: all numbers but identifiers)", "a,b", _names),
    "by": Flag("the columns to split by, or none (default: case and task)", "a,b", _names),
    "name": Flag("which study: cutting, grasping or transfer", "NAME"),
    "quick": Flag("a short run, to try the study out", read=_switch),
    "tasks": Flag("transfer's tasks (default: all)", "a,b", _names),
    "go1": Flag("add the Go1: the folder with go1.xml and policy.onnx", "DIR", is_path=True),
    "trials": Flag(
        "cutting's trials per material (default: 3 or 5), or those of a search",
        "N",
        _whole(2, 1000),
    ),
    "seeds": Flag(
        "how many seeds, from --seed on (default: 1 for cutting, otherwise 3)",
        "N",
        _whole(1, 100),
    ),
    "scene": Flag("a scene.toml", "FILE", is_path=True),
    "mesh": Flag("the part, as an STL or OBJ file with z up", "FILE", is_path=True),
    "units": Flag("the mesh's units: m, cm, mm or in", "UNIT"),
    "table_size": Flag("the table's size in metres, along x and y", "X,Y", _table),
    "symmetry": Flag(
        "how many yaws look the same (default: measured on the mesh)", "N", _whole(1, 360)
    ),
    "points": Flag("known points, as x_m, y_m, z_m, u_px and v_px", "POINTS.csv", is_path=True),
    "count": Flag("how many images to render", "N", _whole(1, 200_000)),
    "empty": Flag("the share of images without the object (default: 0)", "SHARE", _up_to(1)),
    "photo": Flag("a photo to lay the scene over, to check the camera", "FILE", is_path=True),
    "network": Flag("default, or paper for the grasping paper's", "NAME"),
    "folds": Flag("folds of cross-validation (default: 5)", "N", _whole(2, 20)),
    "model": Flag("the model.onnx of `vision train`", "FILE", is_path=True),
    "images": Flag("a folder of photos, or one photo", "DIR", is_path=True),
    "labels": Flag(
        "a table of file and targets (default: labels.csv by the photos)", "FILE", is_path=True
    ),
    "work": Flag(
        "keeps finished parts for later runs (default: NAME-work, beside --out)",
        "DIR",
        is_path=True,
    ),
    "ray": Flag("spread the work over a Ray cluster: HOST:PORT, or auto", "ADDRESS"),
    "seed": Flag("the random seed (default: 0)", "N", _whole(0, 2**32 - 1)),
    "out": Flag("the folder for the result", "DIR", is_path=True),
    "overwrite": Flag("replace an earlier result in that folder", read=_switch),
}
