"""job.toml: settings in, and the resolved settings out."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import tomli_w

from crossgap.errors import CrossgapError, nearest
from crossgap.jobs.flags import FLAGS

Result = TypeVar("Result")


def configurable(job: Callable[..., Result]) -> Callable[..., Result]:
    """Check a job's settings, and let `config=` name a job.toml for those that are not given.

    `defaults=` holds settings that yield to both.
    """
    signature = inspect.signature(job)

    @functools.wraps(job)
    def run(
        *args: Any,
        config: str | Path | None = None,
        defaults: Mapping[str, Any] | None = None,
        **given: Any,
    ) -> Result:
        given = signature.bind_partial(*args, **given).arguments
        # One file can serve several commands, and each takes the settings that it knows.
        settings = {**(defaults or {}), **({} if config is None else _read(Path(config)))}
        settings = {name: value for name, value in settings.items() if name in signature.parameters}
        settings |= {name: value for name, value in given.items() if value is not None}
        for name, parameter in signature.parameters.items():
            if parameter.default is parameter.empty and name not in settings:
                raise CrossgapError(f"{job.__name__} needs {_spelt(name)}: {FLAGS[name].help}.")
        return job(**{name: _checked(name, value) for name, value in settings.items()})

    extra = inspect.Parameter("config", inspect.Parameter.KEYWORD_ONLY, default=None)
    run.__signature__ = signature.replace(parameters=[*signature.parameters.values(), extra])  # type: ignore[attr-defined]
    return run


def work_folder(work: str | Path | None, out: Path | None, name: str) -> str | Path | None:
    """Where a long job keeps its finished parts: by default NAME-work, beside `out`."""
    work = work or (out and out.resolve().with_name(f"{name}-work"))
    if out and work and Path(work).resolve().is_relative_to(out.resolve()):
        raise CrossgapError(f"The work folder {work} is within --out. Give --work another folder.")
    return work


def resolved_toml(settings: Mapping[str, Any]) -> str:
    """Settings that repeat a run from any folder. Those held only in memory are left out."""
    plain = {name: _anchored(name, value, Path.cwd()) for name, value in settings.items()}
    kept = {
        name: value
        for name, value in plain.items()
        if _is_plain(value, name in FLAGS and FLAGS[name].is_path)
    }
    return tomli_w.dumps(kept)


def _is_plain(value: Any, is_path: bool) -> bool:
    if isinstance(value, dict) and not is_path:
        return bool(value)
    if isinstance(value, list | tuple):
        return bool(value) and all(_is_plain(part, is_path) for part in value)
    return isinstance(value, str | int | float)


def _spelt(name: str) -> str:
    return FLAGS[name].metavar if name in ("logs", "table") else f"--{name.replace('_', '-')}"


def _checked(name: str, value: Any) -> Any:
    try:
        return FLAGS[name].read(value) if name in FLAGS else value
    except ValueError as error:
        raise CrossgapError(f"{_spelt(name)} is {value!r}. It must be {error}.") from None


def _read(path: Path) -> dict[str, Any]:
    from crossgap.logs.mapping import MAPPING_KEYS
    from crossgap.logs.mapping import Mapping as FieldMapping
    from crossgap.logs.settings import read_toml

    written = read_toml(path, "--config")
    settings, mapping = {}, {}
    for key, value in written.items():
        name = key.replace("-", "_")
        tables = isinstance(value, dict) or (
            isinstance(value, list) and any(isinstance(v, dict) for v in value)
        )
        if name in MAPPING_KEYS and (tables or name not in FLAGS):
            mapping[name] = value
        elif name not in FLAGS:
            known = nearest(name, {*FLAGS, *MAPPING_KEYS}, 3)
            raise CrossgapError(f"{path} has an unknown setting {key!r}. The nearest are {known}.")
        elif FLAGS[name].is_text and not _is_text(
            value, many=name in ("real", "sim", "logs", "policy")
        ):
            raise CrossgapError(f"In {path}, {key} must be text in quotes: {FLAGS[name].help}.")
        else:
            settings[name] = _anchored(name, value, path.parent)
    return settings | {"mapping": FieldMapping.from_settings(mapping, path.parent)}


def _is_text(value: Any, many: bool) -> bool:
    return all(
        isinstance(part, str) for part in (value if many and isinstance(value, list) else [value])
    )


def _anchored(name: str, value: Any, base: Path) -> Any:
    """The value with its paths made absolute."""
    if name == "env" and isinstance(value, str | Path):
        file, _, factory = str(value).rpartition(":")
        return f"{_absolute(file, base)}:{factory}" if file.endswith(".py") else str(value)
    if name == "option" and isinstance(value, dict) and isinstance(value.get("encoder"), str):
        return value | {"encoder": _absolute(value["encoder"], base)}
    if name not in FLAGS or not FLAGS[name].is_path:
        return value
    if isinstance(value, list | tuple):
        return [_anchored(name, part, base) for part in value]
    return _absolute(value, base) if isinstance(value, str | Path) else value


def _absolute(path: str | Path, base: Path) -> str:
    return os.path.normpath(base.resolve() / Path(path).expanduser())
