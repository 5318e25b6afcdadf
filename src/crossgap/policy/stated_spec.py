"""The channels that somebody else's graph names."""

from collections.abc import Mapping

from crossgap.channels import METADATA_KEY, Role, Spec, numbered
from crossgap.errors import CrossgapError
from crossgap.policy.graph import metadata
from crossgap.policy.source_graph import SourceGraph
from crossgap.policy.tensor_names import is_generated

_VECTOR_TERMS = ("lin_vel", "ang_vel", "projected_gravity")
_ACTION_TERMS = ("actions", "last_action")


def stated_spec(source: SourceGraph) -> Spec:
    """Names are left out, not guessed, wherever the file leaves doubt."""
    stated = metadata(source.model)
    if METADATA_KEY in stated:
        try:
            return Spec.from_json(stated[METADATA_KEY])
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise CrossgapError(
                f"The policy's {METADATA_KEY!r} metadata is damaged. Copy the file again."
            ) from error
    joints = _listed(stated, "joint_names")
    if len(source.readings) > 1:
        terms = {port.name: port.width for port in source.readings}
        terms = {} if any(map(is_generated, terms)) else terms
    else:
        terms = _mjlab_terms(stated, source.obs_width, source.action.width)
    roles: dict[str, Role] = {}
    for term, width in terms.items():
        if term in _ACTION_TERMS or term.endswith(("command", "commands")):
            role: Role = "previous_action" if term in _ACTION_TERMS else "command"
            roles |= dict.fromkeys(numbered(term, width), role)
    return Spec(
        obs=tuple(name for term, width in terms.items() for name in numbered(term, width)),
        # Not the bare joint's name, which logs use for its measured position.
        act=tuple(f"action.{joint}" for joint in joints if len(joints) == source.action.width),
        roles=roles,
    )


def _mjlab_terms(stated: Mapping[str, str], obs_width: int, act_width: int) -> dict[str, int]:
    """mjlab lists its terms without their widths. Usual ones are known; one more takes the rest."""
    names = _listed(stated, "observation_names")
    joints = len(_listed(stated, "joint_names"))
    histories = _listed(stated, "observation_terms_history_length")
    histories = histories or _listed(stated, "observation_history_lengths")
    try:
        frames = [max(int(float(length)), 1) for length in histories] or [1] * len(names)
    except (ValueError, OverflowError):
        return {}
    if len(frames) != len(names) or len(set(names)) != len(names):
        return {}

    def usual_width(term: str) -> int:
        if term.endswith(_VECTOR_TERMS) or (
            term == "command" and stated.get("command_names") in ("twist", "base_velocity")
        ):
            return 3
        return act_width if term in _ACTION_TERMS else joints * (term in ("joint_pos", "joint_vel"))

    widths = {term: usual_width(term) * count for term, count in zip(names, frames, strict=True)}
    unknown = [term for term, width in widths.items() if not width]
    rest = obs_width - sum(widths.values())
    # Where history is not stated, a large rest could just as well be earlier frames.
    if len(unknown) == 1 and rest > 0 and (histories or 2 * rest < obs_width):
        return widths | {unknown[0]: rest}
    return widths if not unknown and not rest else {}


def _listed(stated: Mapping[str, str], key: str) -> list[str]:
    return [item.strip() for item in stated.get(key, "").split(",") if item.strip()]
