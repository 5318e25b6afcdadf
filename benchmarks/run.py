"""Every speed benchmark, each beside its peer in one process of its own.

    make bench [ARGS="--json ppo_speed render_speed"]

The ratio is the peer's time over ours, and compiling is shown apart. For the readers and the
runtime, the peer is the bare library that we call.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from crossgap.report.text import aligned

MODULES = (
    "style_speed",
    "ppo_speed",
    "render_speed",
    "vision_train_speed",
    "read_logs",
    "runtime_step",
)


def rows_of(module):
    code = f"import json, {module}; print(json.dumps(list({module}.rows())))"
    said = subprocess.check_output(
        [sys.executable, "-c", code], cwd=Path(__file__).parent, text=True
    )
    return [
        row | {"ratio": row["peer_s"] / row["ours_s"]} for row in json.loads(said.splitlines()[-1])
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("modules", nargs="*", default=MODULES, help=f"some of {', '.join(MODULES)}")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    rows = [row for module in options.modules for row in rows_of(module)]
    if options.json:
        return print(json.dumps(rows, indent=2))
    table = [["Name", "Ours, s", "Compiling, s", "Peer", "Peer, s", "Ratio"]]
    for row in rows:
        ours, compiling, theirs, ratio = (
            f"{row.get(key, 0):.3g}" for key in ("ours_s", "compile_s", "peer_s", "ratio")
        )
        table.append([row["name"], ours, compiling, row["peer"], theirs, ratio])
    print(aligned(table))


if __name__ == "__main__":
    main()
