"""Stop at mistakes of wiring, with the lines of job.toml that mend them."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from crossgap.channels import Spec
from crossgap.errors import CrossgapError
from crossgap.logs.episode import Episode
from crossgap.logs.mapping import Mapping
from crossgap.logs.miswiring import DEGREES, MILLI, Mistake, Search, rewiring
from crossgap.logs.names import quoted
from crossgap.logs.roles import detect_roles
from crossgap.logs.settings import write_term
from crossgap.logs.starter import toml_text
from crossgap.logs.terms import Term
from crossgap.logs.windows import thinned

_CAUSES = {
    1 / DEGREES: "in degrees, where the simulator has radians",
    DEGREES: "in radians, where the simulator has degrees",
    1 / MILLI: "1000 times the simulator's, as mm are to m",
    MILLI: "a thousandth of the simulator's, as m are to mm",
    -1.0: "of the opposite sign to the simulator's",
}


@dataclasses.dataclass(frozen=True)
class _Slot:
    """A value of a term, and the column of the episodes that holds it."""

    term: Term
    index: int
    column: int
    name: str
    table: str  # the kind of term in job.toml, or "" for a channel that is read by its name


def check_wiring(
    real: Sequence[Episode], sim: Sequence[Episode], spec: Spec, mapping: Mapping | None = None
) -> None:
    """Raise if the real logs have a wrong unit, a flipped sign or swapped channels.

    A term that states its `scale` is taken at its word.
    """
    mapping = mapping or Mapping()
    obs, act = mapping.terms(spec.obs, spec.act)
    with_actions = all(episode.act is not None for episode in (*real, *sim))
    roles = detect_roles(sim, spec) | dict(spec.roles)
    slots = _slots(obs, spec.obs, 0, "obs" if mapping.obs_terms else "")
    slots = [slot for slot in slots if roles.get(slot.name) != "previous_action"]
    readings = len(slots)
    if with_actions:
        slots += _slots(act, spec.act, len(spec.obs), "act" if mapping.act_terms else "")
    columns = [slot.column for slot in slots]
    tables = [
        [
            (np.c_[e.obs, e.act] if with_actions else e.obs)[:, columns].astype(float)
            for e in thinned(episodes)
            if len(e) > 1
        ]
        for episodes in (real, sim)
    ]
    if not (readings and all(tables)):
        return
    trusted = {index for index, slot in enumerate(slots) if slot.term.scale}
    units = [spec.units.get(slot.name, "") for slot in slots]
    search = Search(tables[0], tables[1], readings, units)
    mistakes = [
        Mistake(open_to_doubt, found.factor)
        for found in search.mistakes()
        if (open_to_doubt := tuple(index for index in found.channels if index not in trusted))
        and (found.factor or open_to_doubt == found.channels)
    ]
    if mistakes:
        raise CrossgapError(_message(mistakes, search.rivals(mistakes), slots))


def _slots(terms: Sequence[Term], names: Sequence[str], first: int, table: str) -> list[_Slot]:
    """Only the newest tick of a history: the others repeat it."""
    slots, start = [], 0
    for term in terms:
        for index, channel in enumerate(term.newest if term.role != "previous_action" else ()):
            slots.append(_Slot(term, index, first + start + channel, names[start + channel], table))
        start += len(term.channels)
    return slots


def _message(
    mistakes: Sequence[Mistake], rivals: Sequence[tuple[int, int]], slots: Sequence[_Slot]
) -> str:
    lines = ["The real logs look wired differently from the simulator:"]
    for factor in dict.fromkeys(mistake.factor for mistake in mistakes):
        groups = [[slots[i].name for i in m.channels] for m in mistakes if m.factor == factor]
        if factor is None:
            pairs = [(group[i], group[-1 - i]) for group in groups for i in range(len(group) // 2)]
            lines += [f"  {first!r} and {second!r} are swapped." for first, second in pairs]
        else:
            names = [name for group in groups for name in group]
            cause = _CAUSES[min(_CAUSES, key=lambda known: abs(known - factor))]
            lines.append(f"  {quoted(names)} {'is' if len(names) == 1 else 'are'} {cause}.")
    lines += [
        f"  The logs cannot tell if {slots[other].name!r} is flipped instead of "
        f"{slots[blamed].name!r}, so check both on the robot."
        for blamed, other in rivals
    ]
    lines.append("Adapting to that would hide the mistake. Mend it in job.toml:")
    source, scale = rewiring(mistakes, len(slots))
    suspects = {slots[i].term.name: slots[i] for mistake in mistakes for i in mistake.channels}
    plain = []
    for term_name, slot in suspects.items():
        own = [index for index, other in enumerate(slots) if other.term.name == term_name]
        keys = _mended(slot.term, [slots[source[index]] for index in own], scale[own])
        if slot.table:
            lines.append(f"  in the [[{slot.table}]] term {toml_text(term_name)}:")
            lines += [f"    {key} = {_value(value)}" for key, value in keys.items()]
            if slot.term.transform and any(source[index] != index for index in own):
                lines.append(f"    # and exchange the columns in {slot.term.transform}")
        else:
            kept = {
                k: v for k, v in write_term(slot.term).items() if k != "name" and v != term_name
            }
            inline = ", ".join(f"{key} = {_value(value)}" for key, value in (kept | keys).items())
            plain.append(f"    wiring.{toml_text(term_name)} = {{ {inline} }}")
    lines += ["  above its first [table]:", *plain] if plain else []
    lines.append("If the logs are right as they are, say so in the same place with scale = 1.")
    return "\n".join(lines)


def _mended(term: Term, sources: Sequence[_Slot], factors: np.ndarray) -> dict[str, Any]:
    """The keys of a term that change."""
    keys: dict[str, Any] = {}
    if term.fields and all(slot.term.fields for slot in sources):
        fields = [slot.term.fields[slot.index] for slot in sources]
        if fields != list(term.fields):
            keys["field" if term.single else "fields"] = fields[0] if term.single else fields
    if any(factors != 1):
        keys["scale"] = factors[:1].tolist() if len(set(factors)) == 1 else factors.tolist()
        if term.offset:  # it is added before the scale, so it must be in the log's unit too
            keys["offset"] = (np.array(term.offset) / factors).tolist()
    return keys


def _value(value: Any) -> str:
    if isinstance(value, str):
        return toml_text(value)
    if not isinstance(value, list):
        return f"{value:.9g}"
    items = ", ".join(map(_value, value))
    return items if len(value) == 1 and not isinstance(value[0], str) else f"[{items}]"
