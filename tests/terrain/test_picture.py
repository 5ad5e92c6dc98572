import numpy as np
import pytest
from matplotlib.image import imread
from support.physics import terrain_of

from wheelleg_gym.errors import InputError
from wheelleg_gym.terrain.picture import draw_map


def test_high_ground_is_warm_and_the_first_column_is_on_the_right(tmp_path):
    """Names are drawn as they are, even where they would be broken TeX."""
    kinds = {"type": "stairs", "name": r"$\up$"}, {"type": "stairs", "inverted": True}
    draw_map(terrain_of(*kinds, columns=2), tmp_path / "map.png", title=r"$\mine$")
    image = imread(tmp_path / "map.png")
    warmth = (image[..., 0] - image[..., 2])[len(image) // 2]
    left, right = warmth[np.multiply(len(warmth), (0.27, 0.7)).astype(int)]
    assert left < -0.2
    assert right > 0.2


@pytest.mark.parametrize(("name", "message"), [("map.txt", r"\.png"), (f"{__file__}/map.png", "cannot write")])
def test_a_bad_path_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        draw_map(terrain_of({"type": "flat"}, columns=8), tmp_path / name)
