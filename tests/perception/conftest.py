import itertools

import pytest

MJCF = """<mujoco>
  <worldbody>
    <light pos="0 0 2" dir="0 0 -1" directional="true"/>
    <geom name="table" type="box" pos="0 0 -0.01" size="0.3 0.3 0.01" rgba="0.7 0.7 0.6 1"/>
    <body name="block" pos="0 0 0.03">
      <freejoint/>
      <geom name="block" type="box" size="0.05 0.02 0.03" rgba="1 0 0 1"/>
    </body>
    {more}
  </worldbody>
</mujoco>"""
PARTS = {
    "camera": "size = [160, 120]\nfovy_deg = 50\nposition = [0, -0.4, 0.5]\nlook_at = [0, 0, 0]",
    "move": 'body = "block"\nx_m = [-0.15, 0.15]\ny_m = [-0.1, 0.15]\nyaw_deg = [-180, 180]',
    "predict": 'targets = ["x_m", "y_m", "yaw_deg"]\nsymmetry = 2',
    "randomise": "all = false",
}


@pytest.fixture(scope="session")
def scene_file(tmp_path_factory):
    """Writes a red block on a table, with any of the scene's tables replaced."""
    numbers = itertools.count()

    def write(more="", mjcf=MJCF, **tables):
        folder = tmp_path_factory.mktemp(f"scene{next(numbers)}")
        (folder / "scene.xml").write_text(mjcf.format(more=more))
        parts = "".join(f"\n[{name}]\n{text}\n" for name, text in (PARTS | tables).items())
        (folder / "scene.toml").write_text(f'mjcf = "scene.xml"\n{parts}')
        return folder / "scene.toml"

    return write
