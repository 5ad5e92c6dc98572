"""The exported files, against the trainer and the simulator."""

import json
import shutil
import zipfile

import numpy as np
import onnxruntime
import pytest
import torch
from scipy.spatial.transform import Rotation
from support.deployment import FLIPPED, example, write_awkward_solenopsis
from support.docs import ROOT
from support.training import NORMALIZED, SMALL_MAP, SMOOTH, TINY, make_trainer, run

from ppo import export, train
from ppo.deployment import exporting, formats
from ppo.policy import load_policy
from wheelleg_gym.build import make_task
from wheelleg_gym.terrain.ground import heights_at

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")

LEGS = ("fl", "fr", "hl", "hr")
JOINTS = [f"{leg}_{part}_joint" for part in ("knee", "wheel") for leg in LEGS]
EXACT = [
    "sim.substeps=1",  # so that a step's torque comes from the state before it
    "randomization.stiffness_scale=[1,1]",
    "randomization.damping_scale=[1,1]",
    "episode_length_s=20",
    *(f"robot.actuators.{group}.delay=[0,0]" for group in ("knees", "wheels")),
    *(
        f"observations.policy.{term}.noise=0"
        for term in ("base_ang_vel", "projected_gravity", "joint_pos", "joint_vel", "height_scan")
    ),
]


def run_export(*words):
    export.main(list(map(str, words)))


def read_contract(path):
    metadata = onnxruntime.InferenceSession(path).get_modelmeta().custom_metadata_map
    return {key: json.loads(value) for key, value in metadata.items()}


@pytest.mark.parametrize("settings", [[], NORMALIZED, ["agent.activation=tanh"], ["agent.activation=relu"]])
def test_both_files_act_as_the_trainers_actor(settings, tmp_path):
    run(*TINY, *settings, "--log_dir", "run")
    run_export("--checkpoint", "run")
    network = make_trainer("--resume", "--log_dir", "run", "--device", "cpu").learner.model.actor.network
    observations = torch.randn(50, 33, generator=torch.Generator().manual_seed(0)) * 0.1
    prepared = torch.zeros(50, 40)
    network.prepare(observations, prepared)
    expected = network(prepared).detach().numpy()
    session = onnxruntime.InferenceSession("run/exported/policy.onnx")
    np.testing.assert_allclose(session.run(["actions"], {"obs": observations.numpy()})[0], expected, atol=1e-5, rtol=0)
    np.testing.assert_allclose(
        formats.load_torchscript("run/exported/policy.pt")(observations), expected, atol=1e-5, rtol=0
    )


def test_the_contract_states_the_published_interface(tiny_run):
    run_export("--checkpoint", tiny_run, "--out", "out")
    contract = read_contract("out/policy.onnx")
    assert (contract["control_period"], contract["pd_period"], contract["action_clip"]) == (0.02, 0.005, 100)
    assert [joint["name"] for joint in contract["joints"]] == JOINTS
    keys = ("mode", "default_position", "action_scale", "stiffness", "damping", "effort_limit")
    assert [contract["joints"][2][key] for key in keys] == ["position", -0.5, 0.25, 80, 2, 75]
    assert [contract["joints"][7][key] for key in keys] == ["velocity", 0, 5, 0, 0.6, 28.68]
    assert [(term["function"], term["size"], term["scale"]) for term in contract["observation"]["terms"]] == [
        ("base_ang_vel", 3, 0.25),
        ("projected_gravity", 3, 1),
        ("velocity_commands", 3, 1),
        ("joint_pos", 8, 1),
        ("joint_vel", 8, 0.05),
        ("actions", 8, 1),
    ]
    with zipfile.ZipFile("out/policy.pt") as archive:
        (name,) = (name for name in archive.namelist() if name.endswith("/contract.json"))
        assert json.loads(archive.read(name)) == contract
    page = (ROOT / "docs/deployment.md").read_text("utf-8")
    assert [key for key in (*contract, *contract["joints"][0]) if f"`{key}`" not in page] == []


@pytest.mark.parametrize("awkward", [False, True])
def test_the_metadata_alone_gives_the_simulators_observations_and_torques(awkward, tmp_path):
    """The simulator always has the packaged URDF; the export is also made for the same robot described otherwise."""
    sensing = ["observations.history=3", "observations.policy.height_scan.enabled=true"]
    run(*TINY, *EXACT, *sensing, "--log_dir", "run", iterations=1)
    overrides = write_awkward_solenopsis(tmp_path / "awkward.urdf") if awkward else []
    run_export("--checkpoint", "run", *overrides)
    controller = example("Controller")("run/exported/policy.onnx")
    scan = controller.contract["observation"]["terms"][-1]
    task = make_task(load_policy("run").spec, 1, device="cpu")
    state, output = task.sim.state, task.reset()
    order = [task.robot.model.joint_names.index(name) for name in controller.names]
    sense = np.array([-1 if awkward and name in FLIPPED else 1 for name in controller.names])

    saturated = 0
    for step in range(60):
        angle, speed = sense * state.joint_pos[0, order].numpy(), sense * state.joint_vel[0, order].numpy()
        observation = controller.observe(
            angle,
            speed,
            base_ang_vel=state.root_ang_vel_b[0].numpy(),
            projected_gravity=state.gravity_b[0].numpy(),
            velocity_commands=task.command[0].numpy(),
            height_scan=scan_as_described(task, scan),
        )
        np.testing.assert_allclose(observation, output.policy_obs[0], atol=1e-4)
        controller.act(observation)
        controller.action *= 400 if step % 20 == 19 else 5
        controller.action = controller.action.clip(-100, 100)
        torque = controller.torque(angle, speed)
        task.step(torch.from_numpy(controller.action)[None])
        np.testing.assert_allclose(torque, sense * state.joint_torque[0, order].numpy(), atol=1e-3)
        saturated += np.sum(np.abs(torque) == controller.limit)
    assert 0 < saturated < 100


def scan_as_described(task, term):
    position, quaternion = task.sim.state.root_pos_w[0].numpy(), task.sim.state.root_quat_w[0].numpy()
    yaw = Rotation.from_quat(quaternion).as_euler("ZYX")[0]
    points = position[:2] + np.array(term["points_xy"]) @ Rotation.from_euler("z", yaw).as_matrix()[:2, :2].T
    return position[2] - heights_at(task.sim.scene.terrain, points) - term["offset"]


def test_an_rsl_rl_checkpoint_exports_with_its_normaliser():
    source = ROOT / "tests/ppo/fixtures/rsl_rl_6.1.0_normalized"
    run_export("--checkpoint", f"{source}.pt", "--task", SMOOTH, *SMALL_MAP)
    recorded = json.loads(source.with_name(f"{source.name}.json").read_text())
    session = onnxruntime.InferenceSession("exported/policy.onnx")
    actions = session.run(None, {"obs": torch.linspace(-4, 6, 66).view(2, 33).numpy()})[0]
    np.testing.assert_allclose(actions, recorded["action"], atol=1e-5, rtol=0)


def test_training_ends_with_the_report_and_the_export(tmp_path):
    train.main([*TINY, "--device", "cpu", "--max_iterations", "2", "--log_dir", "run"])
    assert read_contract("run/exported/policy.onnx")["iteration"] == 2
    assert 'id="learning"' in (tmp_path / "run/report.html").read_text("utf-8")


def test_a_wrong_export_is_an_error_that_keeps_the_checkpoint(monkeypatch, capsys, tmp_path):
    monkeypatch.setitem(formats.ACTIVATIONS, torch.nn.ELU, "Relu")
    with pytest.raises(SystemExit, match="2"):
        train.main([*TINY, "--device", "cpu", "--max_iterations", "2", "--log_dir", "run"])
    assert "error: policy.onnx differs from the actor" in capsys.readouterr().err
    assert not (tmp_path / "run/exported").exists()
    assert load_policy("run").iteration == 2
    assert (tmp_path / "run/report.html").exists()


def test_the_error_is_absolute_for_small_actions_and_never_hides_nan():
    assert exporting.action_error(np.array([[0.5, 0.0]]), np.array([[0.25, 0.0]])) == 0.25
    assert exporting.action_error(np.array([[20.0, 1.0]]), np.array([[20.0, 0.0]])) == 0.05
    assert not exporting.action_error(np.array([[np.nan]]), np.array([[0.0]])) <= 1


def test_bad_requests_are_refused(tiny_run, refusal, tmp_path):
    shutil.copy(tiny_run / "model_2.pt", "policy.pt")
    assert "overwrite the checkpoint" in refusal(run_export, "--checkpoint", "policy.pt", "--out", ".")
    assert "not a writable folder" in refusal(run_export, "--checkpoint", tiny_run, "--out", "policy.pt")
    assert "33 policy observations" in refusal(run_export, "--checkpoint", "policy.pt", "observations.history=2")
    assert [path.name for path in tmp_path.iterdir()] == ["policy.pt"]
