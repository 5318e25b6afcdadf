import csv
import gzip
import io
import pickle
from datetime import datetime, timedelta

import numpy as np
import pytest

from crossgap.channels import Spec
from crossgap.errors import CrossgapError
from crossgap.jobs.inspect import inspect
from crossgap.logs import limits
from crossgap.logs.episode import Episode
from crossgap.logs.load import load_logs, stated_spec
from crossgap.logs.readers import text_blocks
from crossgap.logs.write import write_logs

SPEC = Spec(obs=("fx", "fz"), act=("feed",), dt=0.02)
VALUES = np.random.default_rng(0).normal(size=(150, 3)).round(4)
HEADER = ["time", "fx", "fz", "feed"]
ROWS = [[f"{0.02 * i:.2f}", *(f"{value:.4f}" for value in row)] for i, row in enumerate(VALUES)]


def table(rows=ROWS, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return text.getvalue()


def stamped(stamp, name="time"):
    return table([[stamp(i), *row[1:]] for i, row in enumerate(ROWS)], [name, *HEADER[1:]])


def dated(spelling):
    start = datetime(2024, 3, 4, 13, 59, 59)
    return stamped(lambda i: (start + timedelta(seconds=0.02 * i)).strftime(spelling))


def with_line(number, line):
    lines = table().splitlines()
    lines[number - 1] = line
    return "\n".join(lines) + "\n"


def load(tmp_path, text, name="run.csv", spec=SPEC):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_logs(tmp_path / name, spec)


SAME = {
    "clean": table(),
    "shuffled": table([row[::-1] for row in ROWS], HEADER[::-1]),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "pipes": table(delimiter="|"),
    "spaces": table(delimiter=" "),
    "aligned": "".join("".join(f"{c:>10}" for c in row) + " \n" for row in [HEADER, *ROWS]),
    "comma and space": table().replace(",", ", "),
    "padded": table().replace(",", " , "),
    "decimal comma": table(delimiter=";").replace(".", ","),
    "decimal comma, tabs": table(delimiter="\t").replace(".", ","),
    "decimal comma, quoted": table([[cell.replace(".", ",") for cell in row] for row in ROWS]),
    "quoted": table(quoting=csv.QUOTE_ALL),
    "byte-order mark": "\ufeff" + table(),
    "CRLF": table(lineterminator="\r\n"),
    "CR": table(lineterminator="\r"),
    "CRCRLF": table(lineterminator="\r\r\n"),
    "upper case": table().upper(),
    "blank rows": "\n" + table().replace("\n", "\n\n", 40) + ",,,\n  \n\n",
    "title": "Trial 3, 12 May\n\n" + table(),
    "padded title": "Trial 3,,,\nRate,50,,\n,,,\n" + table(),
    "separator hint": "sep=;\n" + table(delimiter=";"),
    "units": table([["s", "N", "mN", "mm/s"], *ROWS]),
    "comments": "# rig 2\n# " + table(delimiter=" ") + "# done\n",
    "trailing separator": table(lineterminator=",\n"),
    "no last newline": table().rstrip(),
    "pandas index": table([[i, *row] for i, row in enumerate(ROWS)], ["", *HEADER]),
    "text column": table([[*row, 'a "b", c'] for row in ROWS], [*HEADER, "note"]),
    "cell of two lines": table(
        [[*row, "a\n1,2,3,4,b" if i > 125 else "c"] for i, row in enumerate(ROWS)], [*HEADER, "n"]
    ),
    "no time": table([row[1:] for row in ROWS], HEADER[1:]),
    "nanoseconds": stamped(lambda i: 1_700_000_000 * 10**9 + i * 20_000_000, "stamp"),
    "rostopic": stamped(lambda i: 5 * 10**9 + i * 20_000_000, "%time"),
    "named unit": stamped(lambda i: 20 * i, "Time (ms)"),
    "unnamed unit": stamped(lambda i: 5000 + 20 * i, "timestamp"),
    "zero stamps": stamped(lambda i: 0),
    "some zero stamps": stamped(lambda i: 0 if i in (0, 1, 50, 149) else 1.7e9 + 0.02 * i),
    "ISO dates": dated("%Y-%m-%dT%H:%M:%S.%fZ"),
    "German dates": dated("%d.%m.%Y %H:%M:%S,%f"),
    "US dates": dated("%m/%d/%Y %I:%M:%S.%f %p"),
    "spreadsheet days": stamped(lambda i: 45365.5 + 0.02 * i / 86400),
    "typeset minus": table().replace("-", "−"),
    "time of day": dated("%H:%M:%S.%f"),
}


@pytest.fixture(params=[2**22, 333])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", request.param)


@pytest.mark.usefixtures("any_block_size")
@pytest.mark.parametrize("variant", SAME)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, variant):
    (episode,) = load(tmp_path, SAME[variant]).episodes
    np.testing.assert_array_equal(np.c_[episode.obs, episode.act], VALUES.astype(np.float32))


REFUSED = {
    "nearest names to 'fz' are 'f_z2'": table().replace("fz", "f_z2"),
    "'fz' is NaN or empty at 0.180 s": with_line(11, "0.18,1,nan,1"),
    "'fx' is NaN or empty at 0.180 s": with_line(11, "0.18,,1,1"),
    "'fx' is inf": with_line(11, "0.18,inf,1,1"),
    "'fx' is 1e\\+60": with_line(11, "0.18,1e60,1,1"),
    "'oops' near line 140": with_line(140, "2.76,oops,1,1"),
    "'oops' near line 2": with_line(2, "0.00,oops,1,1"),
    "Line 140 has 3 cells": with_line(140, "2.76,1,1"),
    "Line 140 has 5 cells": with_line(140, "2.76,1,1,1,1"),
    "Line 151 has 3 cells.*cut off": table()[:-10],
    "short of a whole number": table()[:-3],
    "no value in row 10": with_line(11, ",1,1,1"),
    "'#DIV/0!' near line 2": with_line(2, "#DIV/0!,1,1,1"),
    "'fx' holds text, such as '3 N'": table([[i, "3 N", 1, 2] for i in range(9)]),
    "mark in '1.234'": table([[i, "1.234", "0,5", 2] for i in range(9)], delimiter=";"),
    "reaches 1e\\+200 s": with_line(11, "1e200,1,1,1"),
    "'fz' is NaN or empty in every row": table([[i, 1, "nan", 2] for i in range(9)]),
    "repeats 'fx'": table().replace("fz", "fx"),
    "could be any of": table(header=["time", "Fx", "FX", "fz"]),
    "no header": table().partition("\n")[2],
    "no rows of numbers": "time,fx,fz,feed\n",
    "decimals or thousands": table([[i, "1,234", 1, 2] for i in range(9)], delimiter="\t"),
    "day or the month": stamped(lambda i: f"0{1 + i // 99}/02/2024 10:00:00.{i % 99:02d}"),
    "time_unit": stamped(lambda i: 1000 + 3 * i),
    "UTF-8": table().encode("utf-16"),
    "pickle": pickle.dumps(VALUES),
}


@pytest.mark.usefixtures("any_block_size")
@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_log_is_refused_with_its_cause(tmp_path, cause):
    with pytest.raises(CrossgapError, match=cause) as refusal:
        load(tmp_path, REFUSED[cause])
    assert "run.csv" in str(refusal.value) or "could be" in cause


@pytest.mark.parametrize("name", ["run.csv", "run.csv.gz"])
def test_a_cut_file_gives_whole_rows_or_an_error(tmp_path, name):
    data = gzip.compress(table().encode()) if name.endswith("gz") else table().encode()
    for end in np.random.default_rng(0).integers(400, len(data), 40):
        try:
            (episode,) = load(tmp_path, data[:end], name).episodes
        except CrossgapError:
            continue
        rows = len(data[:end].splitlines()) - 1
        np.testing.assert_allclose(np.c_[episode.obs, episode.act], VALUES[:rows], rtol=1e-6)


def test_joints_in_text_are_matched_by_name(tmp_path):
    spec = Spec(obs=("field.position.hip", "field.position.knee"), dt=1.0)
    numbered = (
        "%time,field.name0,field.name1,field.position0,field.position1\n"
        "1000000000,hip,knee,1.5,2.5\n2000000000,knee,hip,4.5,3.5\n"
    )
    listed = (
        "time,field.name,field.position\n"
        """1,"['hip', 'knee']","(1.5, 2.5)"\n2,"['knee', 'hip']","(4.5, 3.5)"\n"""
    )
    for text in (numbered, listed):
        assert load(tmp_path, text, spec=spec).episodes[0].obs.tolist() == [[1.5, 2.5], [3.5, 4.5]]


def test_written_logs_state_themselves_and_keep_formulas_as_text(tmp_path):
    spec = Spec(("=1+1", "<script>"), ("@u,v",), 1 / 30, (-1.0,), (np.inf,), {"=1+1": "N"})
    values = VALUES.astype(np.float32)
    write_logs(tmp_path, [Episode(values[:, :2] + i, values[:, 2:]) for i in range(11)], spec)
    for other in ("README.txt", "LICENSE", "job.toml", "report.json", ".hidden.csv"):
        (tmp_path / other).write_text("1,2\n")

    logs = load_logs(tmp_path, stated_spec(tmp_path))

    assert stated_spec(tmp_path) == spec
    assert (tmp_path / "episode_0000.csv").read_text().startswith("time,'=1+1,<script>,\"'@u,v\"")
    assert logs.findings == []
    for index, episode in enumerate(logs.episodes):
        np.testing.assert_array_equal(episode.obs, values[:, :2] + index)
    assert len(logs.episodes) == 11


def test_numbered_columns_state_their_order_and_period(tmp_path):
    (tmp_path / "a.csv").write_text(table(header=["time", "obs_1", "obs_0", "action_0"]))
    (tmp_path / "b.csv").write_text(table())
    assert stated_spec(tmp_path / "a.csv") == Spec(("obs.0", "obs.1"), ("action.0",), 0.02)
    assert stated_spec(tmp_path / "b.csv") == Spec(dt=0.02)


@pytest.mark.parametrize(("limit", "value"), [("FILE_BYTES", 99), ("CHANNELS", 3), ("VALUES", 99)])
def test_a_log_past_a_limit_is_refused(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(CrossgapError, match=f"the limit is {value}"):
        load(tmp_path, table())


def test_a_file_in_a_folder_that_cannot_be_a_log_is_reported(tmp_path):
    (tmp_path / "a.csv").write_text(table())
    (tmp_path / "b.pkl").write_bytes(pickle.dumps(VALUES))
    (finding,) = inspect(tmp_path).findings
    assert "b.pkl" in finding
    assert "pickle" in finding
