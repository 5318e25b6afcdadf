"""Every page's commands and snippets run, in order, with short training. Studies are only parsed:
their own tests run them."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest

from crossgap.cli.main import main, parser
from crossgap.jobs.config import configurable
from crossgap.perception.scene_file import read_scene

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page):
    return re.findall(r"^```(sh|python|toml|csv)\n(.*?)^```", PAGES[page].read_text(), re.S | re.M)


def run_line(program, *arguments):
    if program == "crossgap" and arguments[0] in ("study", "demo"):
        parser().parse_args(arguments)
    elif program == "crossgap":
        assert main(arguments) == 0, arguments
    elif program == "cp":
        Path(arguments[1]).write_bytes(Path(arguments[0]).read_bytes())
    elif program == "make":
        assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
    else:
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        extras = re.findall(r"\[(\w+)\]", " ".join(arguments))
        assert program == "pip" and set(extras) <= project["optional-dependencies"].keys()


def read_settings(text):
    Path("snippet.toml").write_text(text)
    if "mjcf" in text:
        Path("scene.xml").write_text(
            '<mujoco><worldbody><camera name="overhead" pos="0 0 1"/><body name="part">'
            '<geom size="0.05"/></body></worldbody></mujoco>'
        )
        Path("camera.yaml").write_text(
            "image_width: 640\nimage_height: 480\n"
            "camera_matrix: {rows: 3, cols: 3, data: [500, 0, 320, 0, 500, 240, 0, 0, 1]}\n"
            "distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}"
        )
        read_scene("snippet.toml")
    else:
        configurable(lambda: None)(config="snippet.toml")


def stable_baselines_model():
    return pytest.importorskip("stable_baselines3").PPO("MlpPolicy", "Pendulum-v1")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_a_page_runs(page, reader):
    for language, text in blocks(page):
        if language == "csv":
            Path("points.csv").write_text(text)
        elif "def gravity" in text:
            Path("terms.py").write_text(text)
    for language, text in blocks(page):
        if "from_sb3" in text:
            reader |= {"model": stable_baselines_model(), "vec_normalize": None}
        if language == "python":
            exec(text, reader)
        elif language == "toml":
            read_settings(text)
        elif language == "sh":
            for line in text.splitlines():
                run_line(*shlex.split(line, comments=True))


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", PAGES[page].read_text()):
        file, _, anchor = link.partition("#")
        target = PAGES[page].parent / (file or page)
        assert target.exists(), link
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in titles], link
