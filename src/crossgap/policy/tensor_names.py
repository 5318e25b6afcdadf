"""What exporters' names for tensors tell about their roles."""

import re
from collections.abc import Mapping, Sequence

from crossgap.errors import CrossgapError

Shapes = Mapping[str, tuple[int, ...]]

_DIRECTIONS = {"in", "out", "input", "output", "next", "new", "prev", "old", "updated", "init"}
_ACTIONS = ("action", "actions", "continuous_actions", "deterministic_continuous_actions")
_OTHER_HEADS = re.compile(r"value|critic|log_?(prob|std)|neglogp|sigma", re.IGNORECASE)
_READINGS = re.compile(r"(obs|observations?|input|x)(\.\d+)?", re.IGNORECASE)
_MEMORY = re.compile(r"[hc][xnst]?\d*|hidden|cell|memory|carry|rnn|lstm|gru|recurrent|states?")
# What PyTorch, TensorFlow and JAX call a tensor that the user did not name.
_GENERATED = re.compile(r".*(::|:\d|\.\d).*|\d+|(args?|inputs?|in|[a-z]|obs)_?\d+(_\d+)?|input")


def is_generated(name: str) -> bool:
    return _GENERATED.fullmatch(name) is not None


def choose_action(inputs: Sequence[str], outputs: Sequence[str]) -> str:
    """The output named for it, or else the first that is neither memory nor another head."""
    by_folded = {name.casefold(): name for name in outputs}
    named = [by_folded[name] for name in (*_ACTIONS[::-1], "probabilities") if name in by_folded]
    fed_back = {_stem(name) for name in inputs if not _READINGS.fullmatch(name)} - {()}
    plain = [n for n in outputs if not _OTHER_HEADS.search(n) and _stem(n) not in fed_back]
    return [*named, *plain, *outputs][0]


def pair_memory(inputs: Shapes, outputs: Shapes, gated: bool) -> dict[str, str]:
    """Each input that carries memory, with the output that feeds it at the next step.

    `gated` says that the graph has recurrent layers, or the gates that they are written with.
    """
    first, *later = inputs
    free, pairs = dict(outputs), dict[str, str]()

    def alike(name: str) -> list[str]:
        return [output for output, shape in free.items() if shape == inputs[name]]

    for name in later if _READINGS.fullmatch(first) or not later else inputs:
        for output in alike(name):
            if name not in pairs and _stem(output) == _stem(name) != ():
                pairs[name] = output
                del free[output]
    for name in later:
        matches = [output for output in alike(name) if not _OTHER_HEADS.search(output)]
        if name in pairs or inputs[name][-1:] in ((), (1,)):
            continue
        # A shape in common is not enough: a command may sit beside an estimated speed.
        named = any(map(_MEMORY.fullmatch, _stem(name)))
        if matches and (named or (gated and (is_generated(name) or len(inputs[name]) == 3))):
            pairs[name] = matches[0]
            del free[matches[0]]
        elif matches and is_generated(name):
            raise CrossgapError(
                f"The policy's output {matches[0]!r} has the shape of its input {name!r}, and "
                "their names do not say whether that is memory. Export it again with input_names "
                "and output_names, and call memory `state` and `next_state`."
            )
        elif named and gated and len(inputs[name]) == 3:
            raise CrossgapError(
                f"The policy takes the recurrent state {name!r}, but returns no tensor of that "
                "shape for the next step. Export it again with its new state among the outputs."
            )
    return {name: pairs[name] for name in inputs if name in pairs}


def _stem(name: str) -> tuple[str, ...]:
    """A name's words, less those that tell input from output: `h_in` and `next_h` give `h`."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)
    return tuple(word.lower() for word in words if word.lower() not in _DIRECTIONS)
