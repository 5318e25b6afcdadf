"""A first job.toml for a policy and a set of logs."""

import json
from collections.abc import Collection, Sequence

from crossgap.channels import Spec, numbered
from crossgap.errors import nearest
from crossgap.logs.names import bind_names


def starter_job(
    policy: str, logs: str | None, spec: Spec, widths: tuple[int, int], channels: Collection[str]
) -> str:
    """Fields are filled in only where a name matches: a guess would be a wiring mistake."""
    lines = [
        "# Check it with: crossgap replay --config job.toml",
        f"policy = {toml_text(policy)}",
        f"real = {toml_text(logs)}" if logs else '# real = "logs"',
        '# env = "Pendulum-v1"  # your simulator, or its logs: sim = "sim_logs"',
        f"dt = {spec.dt}" if spec.dt else "# dt = 0.02  # the policy's period in seconds",
        '# active = { field = "mode", equals = 2 }  # only the rows where the policy drove',
    ]
    for kind, names, width in (("obs", spec.obs, widths[0]), ("act", spec.act, widths[1])):
        names = names or numbered("action" if kind == "act" else kind, width)
        section = [line for term in _terms(names) for line in _table(kind, term, spec, channels)]
        if kind == "act" and not bind_names(names, channels):
            lines += ["", "# If the actions were logged, name their fields too."]
            section = [f"# {line}" for line in section if line]
        lines += section
    return "\n".join(lines) + "\n"


def toml_text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _terms(names: Sequence[str]) -> list[list[str]]:
    """`joints.0` and `joints.1` make one term."""
    terms: list[list[str]] = []
    for name in names:
        stem = name.rpartition(".")[0]
        if terms and terms[-1][0] == f"{stem}.0" and name == f"{stem}.{len(terms[-1])}":
            terms[-1].append(name)
        else:
            terms.append([name])
    return terms


def _table(kind: str, names: list[str], spec: Spec, channels: Collection[str]) -> list[str]:
    name = names[0].removesuffix(".0")
    found = bind_names(names, channels)
    lines = ["", f"[[{kind}]]", f"name = {toml_text(name)}"]
    if role := spec.roles.get(names[0]):
        lines.append(f'role = "{role}"')
        if role == "previous_action" and not found:
            return [*lines, f"size = {len(names)}"]
    if len(found) < len(names):
        absent = next(one for one in names if one not in found)
        lines.append(f"# Not in the logs under this name. The nearest: {nearest(absent, channels)}")
    fields = [toml_text(found.get(one, one)) for one in names]
    if name == names[0]:
        return [*lines, f"field = {fields[0]}"]
    return [*lines, "fields = [", *(f"    {field}," for field in fields), "]"]
