from contextlib import closing
from functools import partial

import pytest
import torch
from support.environments import needs_cuda
from support.training import CPU, NORMALIZED, TINY, make_learner, make_rollout, make_trainer
from torch.testing import assert_close

from ppo.algorithm.advantages import estimate_returns, make_estimator
from ppo.algorithm.rollout import Rollout
from ppo.algorithm.tuning import choose_tuning
from ppo.config import load_agent
from ppo.ranks import Ranks
from wheelleg_gym.acceleration import Graphed

pytestmark = needs_cuda
GPU = torch.device("cuda", 0)


def test_returns_equal_those_on_the_cpu():
    model = make_learner().model
    rollout = make_rollout(model)
    expected = estimate_returns(make_estimator(0.99, 0.95, CPU), model.critic, rollout)
    moved = Rollout(*(tensor.to(GPU) for tensor in vars(rollout).values()))
    result = estimate_returns(make_estimator(0.99, 0.95, GPU), model.critic.to(GPU), moved)
    assert_close(result.cpu().to_dict(), expected.to_dict(), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("compiled", [False, True])
def test_captured_and_eager_updates_agree(compiled):
    settings = {"num_learning_epochs": 2, "num_mini_batches": 1, "critic_obs_normalization": True}
    eager, captured = make_learner(Ranks(GPU), **settings), make_learner(Ranks(GPU), **settings)
    if compiled:
        captured.compile()
    rollout = make_rollout(eager.model, robots=256)
    learn = Graphed(partial(captured.learn, rollout), GPU, [captured.generator], warmup=1)
    for _ in range(4):
        assert_close(learn(), eager.learn(rollout), atol=1e-3, rtol=1e-3)
    assert learn.captured
    assert_close(captured.model.state_dict(), eager.model.state_dict(), atol=1e-3, rtol=1e-3)


def test_a_replay_skips_a_faulty_gradient():
    learner = make_learner(Ranks(GPU))
    rollout = make_rollout(learner.model)
    learn = Graphed(partial(learner.learn, rollout), GPU, [learner.generator], warmup=1)
    assert [learn()[-2:].tolist() for _ in range(2)] == [[0, 0]] * 2
    before = learner.optimizer.weights.clone()
    rollout.policy_obs.fill_(torch.nan)
    assert learn()[-2:].tolist() == [20, 0]
    assert torch.equal(learner.optimizer.weights, before)


def test_captured_and_eager_training_agree():
    weights = []
    for graphs in ("true", "false"):
        words = *TINY, *NORMALIZED, "agent.bfloat16=false", f"agent.cuda_graphs={graphs}"
        with closing(make_trainer(*words, ranks=Ranks(GPU))) as trainer:
            for _ in range(4):
                trainer.iterate()()
            weights.append(trainer.learner.optimizer.weights)
    assert_close(*weights, atol=1e-4, rtol=1e-3)


def test_replays_draw_fresh_noise_and_never_wait():
    with closing(make_trainer(*TINY, ranks=Ranks(GPU))) as trainer:
        for _ in range(2):
            trainer.iterate()()
        noises = []
        torch.cuda.set_sync_debug_mode("error")
        try:
            for _ in range(2):
                trainer.iterate()
                noises.append((trainer.rollout.action - trainer.rollout.loc).flatten())
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert all(0.7 < noise.std() < 1.3 for noise in noises)
    assert torch.cosine_similarity(*noises, dim=0).abs() < 0.3


@pytest.mark.parametrize("normalized", [False, True])
def test_fused_bfloat16_updates_stay_near_float32_and_repeat_exactly(normalized):
    def learned(dtype, compiled):
        learner = make_learner(Ranks(GPU), num_learning_epochs=1, schedule="fixed", actor_obs_normalization=normalized)
        start, rollout = learner.optimizer.weights.clone(), make_rollout(learner.model, robots=250, dtype=dtype)
        if compiled:
            learner.compile()
        learn = Graphed(partial(learner.learn, rollout), GPU, [learner.generator], enabled=compiled, warmup=1)
        return [learn().clone() for _ in range(3)][-1], learner.optimizer.weights - start

    (exact_logs, exact_change), (logs, change) = learned(torch.float32, False), learned(torch.bfloat16, True)
    assert_close(logs, exact_logs, atol=2e-3, rtol=1e-2)
    assert torch.cosine_similarity(change, exact_change, dim=0) > 0.98
    assert torch.equal(learned(torch.bfloat16, True)[1], change)


def test_compiled_and_captured_rollouts_agree_with_eager_ones():
    rollouts = []
    for switch in ("true", "false"):
        words = *TINY, *NORMALIZED, "agent.bfloat16=false", f"agent.cuda_graphs={switch}", f"agent.compile={switch}"
        with closing(make_trainer(*words, ranks=Ranks(GPU))) as trainer:
            for _ in range(3):
                trainer.iterate()()
            rollouts.append(vars(trainer.rollout))
    assert_close(*rollouts, atol=1e-2, rtol=1e-2)


def test_the_short_rest_of_a_compiled_run_is_compiled_too():
    agent = load_agent("published")
    assert not choose_tuning(agent, GPU, 1).compile
    assert choose_tuning(agent, GPU, 1, was_compiled=True) == choose_tuning(agent, GPU, 2500)
