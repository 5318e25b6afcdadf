"""The channels that somebody else's graph names."""

from crossgap.channels import METADATA_KEY, Spec, numbered
from crossgap.policy.graph import metadata
from crossgap.policy.source_graph import SourceGraph
from crossgap.policy.tensor_names import is_generated


def stated_spec(source: SourceGraph) -> Spec:
    stated = metadata(source.model)
    if METADATA_KEY in stated:
        return Spec.from_json(stated[METADATA_KEY])
    ports = source.readings
    if len(ports) > 1 and not any(is_generated(port.name) for port in ports):
        return Spec(obs=tuple(name for port in ports for name in numbered(port.name, port.width)))
    return Spec()
