import numpy as np
from support.docs import code_blocks, commands, write_files

from wheelleg_gym.__main__ import main
from wheelleg_gym.build import load_task
from wheelleg_gym.terrain.ground import heights_at

PAGE = "docs/terrain.md"


def test_the_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(PAGE, "yaml", tmp_path)
    write_files(PAGE, "python", tmp_path)
    for block in code_blocks(PAGE, "python"):
        exec(block, {})
    for words in commands(PAGE):
        assert words[:3] == ["python", "-m", "wheelleg_gym"]
        main(words[3:])
        assert (tmp_path / words[-1]).read_bytes().startswith(b"\x89PNG")

    terrain = load_task("field.yaml").terrain
    assert terrain.column_kinds == ("furrows", "furrows", "height_map", "inverted_stairs")
    furrows = heights_at(terrain, terrain.origins[-1, 0, :2] + np.array([(0.0, 0.0), (0.4, 0.0), (0.8, 1.0)]))
    assert furrows[0] == -furrows[1] == furrows[2] > 0.03
