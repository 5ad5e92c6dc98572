"""The Python of docs/environments.md. tests/scripts/test_examples.py runs its commands."""

import pytest
from support.docs import code_blocks


@pytest.mark.parametrize(
    ("block", "result", "shape"),
    list(
        zip(
            code_blocks("docs/environments.md", "python"),
            ["observation", "observations", "rollout"],
            [(33,), (256, 33), (64, 24)],
            strict=True,
        )
    ),
    ids=["one robot", "many robots", "TorchRL"],
)
def test_the_python_runs(block, result, shape):
    names = {}
    exec(block, names)
    assert names[result].shape == shape
