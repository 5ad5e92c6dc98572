"""The commands of docs/your-robot.md, in order, with a short training."""

import importlib
import shutil

import numpy as np
import onnxruntime
from support.docs import commands
from support.urdfs import ASSETS

SHORTER = {
    "ppo.train": ["--num_envs", "16", "--max_iterations", "1", "--skip_evaluation", "episode_length_s=0.2"],
    "ppo.evaluate": ["--episodes", "16"],
}


def test_a_urdf_becomes_an_onnx_policy(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ASSETS / "biped.urdf", "my_robot.urdf")
    for _, _, module, *words in commands("docs/your-robot.md"):
        main = importlib.import_module(module if "." in module else f"{module}.__main__").main
        main([*words, *SHORTER.get(module, [])])
    assert "check:" not in capsys.readouterr().out
    session = onnxruntime.InferenceSession("logs/my_robot/exported/policy.onnx")
    (actions,) = session.run(None, {session.get_inputs()[0].name: np.zeros((1, 27), np.float32)})
    assert actions.shape == (1, 6) and np.isfinite(actions).all()
    assert (tmp_path / "crouched.yaml").exists()
