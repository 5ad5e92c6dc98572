import pytest
import torch
from support.environments import EPISODE_STEPS, SHORT_EPISODES, TASK, make_envs, needs_cuda
from torchrl.envs import EnvBase, RewardSum, StepCounter, check_env_specs

from wheelleg_gym.envs.torchrl import WheelLegTorchEnv


def make(device="cpu"):
    return WheelLegTorchEnv(TASK, 4, overrides=SHORT_EPISODES, device=device)


def push(tensordict):
    return tensordict.set("action", torch.ones(4, 8, device=tensordict.device))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_torchrls_checker_passes(device):
    env = make(device)
    check_env_specs(env, break_when_any_done="both")
    assert env.observation_spec["critic_obs"].shape == (4, 223)
    env.close()


def test_a_rollout_equals_the_gymnasium_one_with_final_observations_under_next():
    env, envs = make(), make_envs(autoreset_mode="same_step", output="torch")
    env.set_seed(3)
    rollout = env.rollout(2 * EPISODE_STEPS + 1, push, break_when_any_done=False)
    observations, _ = envs.reset(seed=3)
    for step in rollout.unbind(1):
        assert torch.equal(step["observation"], observations)
        observations, rewards, _, truncated, info = envs.step(step["action"])
        assert torch.equal(step["next", "reward"][:, 0], rewards)
        assert torch.equal(step["next", "truncated"][:, 0], truncated)
        final = info["final_info"] if truncated.all() else info
        assert torch.equal(step["next", "critic_obs"], final["critic_obs"])
    assert rollout["next", "done"].sum() == 8


def test_robots_that_have_not_finished_can_be_reset():
    env = make()
    tensordict = env.step(push(env.reset()))["next"].exclude("reward")
    mask = torch.tensor([True, False, False, True])
    observations = env.reset(tensordict.set("_reset", mask[:, None]))["observation"]
    assert observations[:, 25:].any(dim=1).tolist() == (~mask).tolist()
    assert env.task.episode_length.tolist() == [0, 1, 1, 0]


def test_stock_transforms_follow_the_episodes():
    env = make().append_transform(StepCounter()).append_transform(RewardSum())
    rollout = env.rollout(2 * EPISODE_STEPS, push, break_when_any_done=False)["next"]
    assert rollout["step_count"][0, :, 0].tolist() == [1, 2, 3, 1, 2, 3]
    torch.testing.assert_close(rollout["episode_reward"][:, -1], rollout["reward"][:, EPISODE_STEPS:].sum(1))


def test_stepping_without_a_wait_gives_what_torchrls_own_method_does():
    results = []
    for step in (WheelLegTorchEnv.step_and_maybe_reset, EnvBase.step_and_maybe_reset):
        env = make()
        env.set_seed(0)
        current = env.reset()
        env.task.set_episode_length(torch.tensor([0, 1, 2, 0]))
        results.append([])
        for _ in range(EPISODE_STEPS + 1):
            stepped, current = step(env, push(current).set("memory", torch.ones(4, 2, 3)))
            results[-1] += [stepped.to_dict(), current.to_dict()]
    torch.testing.assert_close(*results, rtol=0, atol=0)


@needs_cuda
def test_a_step_never_waits_for_the_gpu():
    env, actions = make("cuda"), torch.ones(4, 8, device="cuda")
    current = env.reset()
    try:
        for step in range(3 * EPISODE_STEPS):
            torch.cuda.set_sync_debug_mode("error" if step >= 3 else "default")  # recording the graph waits
            stepped, current = env.step_and_maybe_reset(current.set("action", actions))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert stepped["next", "truncated"].all() and not current["done"].any()
