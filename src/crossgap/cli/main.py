"""The `crossgap` command: a thin shell over the Python function of the same name."""

import argparse
import functools
import os
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import crossgap
from crossgap.errors import CrossgapError
from crossgap.jobs.flags import FLAGS
from crossgap.work import progress
from crossgap.work.compiled import keep_compiled


class Command(NamedTuple):
    help: str
    flags: str
    default_out: str | None = None


COMMANDS = {
    "demo": Command(
        "run the main job on the built-in cutting cell", "steps seed out overwrite", "out/demo"
    ),
    "adapt": Command(
        "adapt a policy from unlabelled logs; needs --env, --sim or both",
        "policy real env sim param obs act dt method preset option drop_in max_change seed out "
        "overwrite",
        "out/adapt",
    ),
    "diagnose": Command(
        "say what differs, and how much the policy cares; needs --env, --sim or both",
        "real env sim policy param obs act dt seed out overwrite",
        "out/diagnose",
    ),
    "inspect": Command(
        "show the channels, rates, gaps and faults of logs", "logs policy out overwrite"
    ),
    "replay": Command(
        "dry-run a policy on recorded readings", "policy real env sim obs act dt out overwrite"
    ),
    "train": Command(
        "train an expert with PPO", "env param steps ppo seed out overwrite", "out/train"
    ),
    "collect": Command(
        "write simulator logs",
        "env policy episodes explore param ray seed out overwrite",
        "out/collect",
    ),
    "evaluate": Command(
        "score policies on the same episodes", "env policy episodes param ray seed out overwrite"
    ),
    "compare": Command(
        "test whether groups differ, in a table of trials", "table group metrics by out overwrite"
    ),
    "vision init": Command(
        "write a scene around a part's mesh",
        "mesh units table_size symmetry out overwrite",
        "out/scene",
    ),
    "vision calibrate": Command(
        "fit a scene's camera to four or more known points",
        "scene points out overwrite",
        "out/calibrate",
    ),
    "vision render": Command(
        "write randomised images, labels and a contact sheet",
        "scene count empty photo ray seed out overwrite",
        "out/render",
    ),
    "vision train": Command(
        "train a network on renders alone",
        "scene network option count steps seed out overwrite",
        "out/vision",
    ),
    "vision tune": Command(
        "search the sizes of the paper's network; a stopped run resumes",
        "scene trials folds count work ray seed out overwrite",
        "out/tune",
    ),
    "vision evaluate": Command(
        "score a model on labelled photos",
        "model images labels out overwrite",
        "out/vision-evaluate",
    ),
    "vision predict": Command(
        "write predictions.csv for photos", "model images out overwrite", "out/predict"
    ),
    "study": Command(
        "run a paper's experiments, or the benchmark of methods; a stopped run resumes",
        "name quick tasks go1 trials work ray seed seeds out overwrite",
        "out/study",
    ),
}
_REPEATED = ("real", "sim", "param", "option", "ppo")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CrossgapError(f"{message}. See `{self.prog} --help`.")


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="crossgap", description=(crossgap.__doc__ or "").partition("\n")[0])
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    vision = commands.add_parser(
        "vision", help="from a MuJoCo scene to a network that reads photos"
    )
    groups = {"": commands, "vision": vision.add_subparsers(required=True, metavar="COMMAND")}
    for name, command in COMMANDS.items():
        group, _, last = name.rpartition(" ")
        one = groups[group].add_parser(
            last, help=command.help, description=command.help, argument_default=argparse.SUPPRESS
        )
        one.set_defaults(command=name)
        for key in command.flags.split():
            flag, spelt = FLAGS[key], f"--{key.replace('_', '-')}"
            text = flag.help + (
                f" (default: {command.default_out})" if key == "out" and command.default_out else ""
            )
            if key == "logs":
                one.add_argument(key, nargs="*", metavar=flag.metavar, help=text)
            elif key in ("name", "table"):
                one.add_argument(key, nargs="?", metavar=flag.metavar, help=text)
            elif not flag.metavar:
                one.add_argument(spelt, action="store_true", help=text)
            elif key in _REPEATED or (name, key) == ("evaluate", "policy"):
                # Several values, since a shell expands a glob that is not quoted.
                one.add_argument(spelt, action="extend", nargs="+", metavar=flag.metavar, help=text)
            else:
                one.add_argument(spelt, metavar=flag.metavar, help=text)
        if name == "inspect":
            one.add_argument("--json", action="store_true", help="print JSON instead of a table")
        one.add_argument(
            "--config", metavar="job.toml", help="a file that holds any of these flags"
        )
    return top


def function_of(name: str) -> Any:
    return functools.reduce(getattr, name.split(), crossgap)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        given = vars(parser().parse_args(argv))
        name, as_json = given.pop("command"), given.pop("json", False)
        keep_compiled()
        with progress.shown():
            result = function_of(name)(**given, defaults={"out": COMMANDS[name].default_out})
        print(result.to_json() if as_json else result.summary(), flush=True)
        if as_json and result.findings:
            print(*result.findings, sep="\n", file=sys.stderr)
    except CrossgapError as error:
        print(f"crossgap: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # as after `| head`; Python would flush stdout again on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        print("crossgap: interrupted; earlier results are as they were.", file=sys.stderr)
        return 130
    return 0
