import math

import pytest
import torch
from support.training import CPU, make_learner, make_rollout
from tensordict import TensorDict
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from ppo.algorithm import tuning
from ppo.algorithm.advantages import estimate_returns, make_estimator, standardize
from ppo.algorithm.learner import TAGS
from ppo.algorithm.networks import ActorCritic, Normalizer
from ppo.algorithm.objective import Objective
from ppo.algorithm.optimizer import adapt_rate
from ppo.algorithm.rollout import Rollout
from ppo.config import load_agent
from ppo.ranks import Ranks


def identity_model():
    """The mean action is the policy's observation, and the value is the critic's."""
    agent = load_agent("published", {"actor_hidden_dims": [], "critic_hidden_dims": []})
    model = ActorCritic(agent, 1, 1, 1)
    for network in (model.actor.network, model.critic):
        torch.nn.init.ones_(network.linears[0].weight)
        torch.nn.init.zeros_(network.linears[0].bias)
    return model, agent


def observed(*values):
    return torch.nn.functional.pad(torch.tensor(values)[:, None], (0, 7))


# Values 1, 2, 3, 4 and rewards of 1, with gamma = lambda = 0.5. The middle step ends in a state worth 10.
# The first step's error is 1 + 0.5 * 2 - 1 = 1, and the last's is 1 + 0.5 * 4 - 3 = 0.
@pytest.mark.parametrize(
    ("terminated", "truncated", "advantages"),
    [
        pytest.param(False, False, [1.125, 0.5, 0.0], id="going on"),
        pytest.param(True, False, [0.75, -1.0, 0.0], id="fall"),
        pytest.param(False, True, [2.0, 4.0, 0.0], id="time-out"),
        pytest.param(True, True, [0.75, -1.0, 0.0], id="both"),
    ],
)
def test_returns(terminated, truncated, advantages):
    model, _ = identity_model()
    rollout = Rollout.allocate(model, 3, 2, torch.float32)
    rollout.critic_obs[:, :, 0] = torch.tensor([[1.0], [2.0], [3.0], [4.0]])
    rollout.final_critic_obs[:, :, 0] = 10.0
    rollout.reward.fill_(1.0)
    rollout.terminated[1, 0], rollout.truncated[1, 0] = terminated, truncated
    result = estimate_returns(make_estimator(0.5, 0.5, CPU), model.critic, rollout)
    assert result["advantage"][:, 0, 0].tolist() == advantages
    assert result["value_target"][:, 0, 0].tolist() == [advantages[0] + 1, advantages[1] + 2, advantages[2] + 3]
    assert result["advantage"][:, 1, 0].tolist() == [1.125, 0.5, 0.0]


def test_advantages_are_standardised_by_the_sample_deviation():
    assert_close(standardize(torch.tensor([[1.0], [3.0], [5.0]]), Ranks(CPU)), torch.tensor([[-1.0], [0.0], [1.0]]))


def test_actor_loss_and_kl():
    model, agent = identity_model()
    ratios, density_at_mean = torch.tensor([1.5, 1.5, 0.5, 0.5, 1.1]), 1 / math.sqrt(2 * math.pi)
    batch = {
        "policy_obs": observed(*[1.0] * 5),
        "action": torch.ones(5, 1),
        "action_log_prob": (density_at_mean / ratios).log(),
        "advantage": torch.tensor([[2.0], [-2.0], [1.0], [-1.0], [1.0]]),
        "old_loc": torch.zeros(5, 1),
    }
    loss, (surrogate, kl) = Objective(model, agent).actor_loss(TensorDict(batch, [5]), torch.tensor([2.0]))
    assert surrogate.item() == pytest.approx((-2.4 + 3.0 - 0.5 + 0.8 - 1.1) / 5, abs=1e-6)
    assert loss.item() == pytest.approx(-0.04 - 0.01 * 1.4189385, abs=1e-6)
    assert kl.item() == pytest.approx(math.log(0.50001) + (4 + 1) / 2 - 0.5, abs=1e-6)


@pytest.mark.parametrize(("clipped", "expected"), [(True, (3.24 + 4.0 + 0.81) / 3), (False, (1.0 + 4.0 + 0.81) / 3)])
def test_value_loss(clipped, expected):
    model, agent = identity_model()
    batch = {
        "critic_obs": observed(1.0, 1.0, 0.1),
        "state_value": torch.zeros(3, 1),
        "value_target": torch.tensor([[2.0], [-1.0], [1.0]]),
    }
    agent = agent.model_copy(update={"use_clipped_value_loss": clipped, "value_loss_coef": 2.0})
    loss, error = Objective(model, agent).critic_loss(TensorDict(batch, [3]))
    assert (loss.item(), error.item()) == pytest.approx((2 * expected, expected))


@pytest.mark.parametrize(
    ("rate", "kl", "expected"),
    [
        (3e-3, 0.021, 2e-3),
        (3e-3, 0.019, 3e-3),
        (3e-3, 0.0051, 3e-3),
        (3e-3, 0.0049, 4.5e-3),
        (3e-3, 0.0, 3e-3),
        (3e-3, math.nan, 3e-3),
        (9e-3, 0.001, 1e-2),
        (1.2e-5, 1.0, 1e-5),
    ],
)
def test_rate_rule(rate, kl, expected):
    assert adapt_rate(torch.tensor(rate), torch.tensor(kl), 0.01).item() == pytest.approx(expected)


def test_steps_equal_pytorch_adam_with_joint_clipping():
    ours, theirs = make_learner(schedule="fixed"), make_learner().model
    adam = torch.optim.Adam(theirs.parameters(), lr=1e-3)
    generator = torch.Generator().manual_seed(0)
    for size in (1.0, 1e-3, 5.0):
        for parameter in theirs.parameters():
            parameter.grad = size * torch.randn(parameter.shape, generator=generator)
        gradient = torch.cat([parameter.grad.flatten() for parameter in theirs.parameters()])
        ours.optimizer.step(gradient, torch.tensor(1.0))
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        adam.step()
    assert_close(ours.model.state_dict(), theirs.state_dict(), atol=1e-7, rtol=1e-6)


@pytest.mark.parametrize("value", [math.nan, 1e30])
@pytest.mark.parametrize("network", ["actor", "critic"])
def test_a_faulty_gradient_is_skipped_counted_and_named(network, value):
    learner = make_learner()
    before = learner.optimizer.weights.clone()
    hook = next(getattr(learner.model, network).parameters()).register_hook(lambda gradient: gradient + value)
    logs = dict(zip(TAGS, learner.learn(make_rollout(learner.model)).tolist(), strict=True))
    assert logs[f"Faults/{network}_gradient"] == logs["Faults/actor_gradient"] + logs["Faults/critic_gradient"] == 20
    assert torch.equal(learner.optimizer.weights, before)
    assert (learner.optimizer.state_dict()["step"], logs["Loss/learning_rate"]) == (0, pytest.approx(1e-3))
    hook.remove()
    assert learner.learn(make_rollout(learner.model))[-2:].tolist() == [0, 0]
    assert learner.optimizer.weights.isfinite().all() and not torch.equal(learner.optimizer.weights, before)


def test_normalizer_holds_the_moments_of_all_it_absorbed():
    data = torch.randn(50, 3, generator=torch.Generator().manual_seed(0)) * torch.tensor([0.1, 1, 30]) + 4
    normalizer = Normalizer(3)
    for part in data.split([5, 30, 15]):
        normalizer.absorb(*Ranks(CPU).moments(normalizer(part)))
    assert_close(normalizer(data), (data - data.mean(0)) / (data.std(0, correction=0) + 0.01), atol=1e-4, rtol=1e-4)


def learned(learner, **options):
    return learner.learn(make_rollout(learner.model, **options)), learner.optimizer.weights


def test_minibatches_in_pieces_give_the_same_update(monkeypatch):
    whole = learned(make_learner(num_learning_epochs=2))
    monkeypatch.setattr(tuning, "CPU_ROWS", 10)
    assert_close(learned(make_learner(num_learning_epochs=2)), whole, atol=1e-5, rtol=1e-4)


def test_bfloat16_stays_near_float32():
    settings = {"num_learning_epochs": 1, "schedule": "fixed"}
    logs, weights = learned(make_learner(**settings), dtype=torch.bfloat16)
    exact_logs, exact_weights = learned(make_learner(**settings))
    start = make_learner().optimizer.weights
    assert_close(logs, exact_logs, atol=2e-3, rtol=1e-2)
    assert torch.cosine_similarity(weights - start, exact_weights - start, dim=0) > 0.98


def test_the_update_compiles_without_a_break_and_agrees():
    compiled = make_learner(num_learning_epochs=2)
    compiled.compile(lambda graph, inputs: graph)
    assert_close(learned(compiled), learned(make_learner(num_learning_epochs=2)), atol=1e-5, rtol=1e-4)


def test_the_update_reads_nothing_back_and_sends_no_constants():
    class Operations(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
            seen.add(operation.overloadpacket.__name__)
            return operation(*arguments, **(keywords or {}))

    seen = set()
    learner = make_learner(num_learning_epochs=1, actor_obs_normalization=True)
    rollout = make_rollout(learner.model)
    with Operations():
        learner.learn(rollout)
    assert "mm" in seen and not seen & {"_local_scalar_dense", "lift_fresh"}


def test_a_cpu_never_compiles_unless_told_to():
    assert not tuning.choose_tuning(load_agent("published"), CPU, 10**6).compile
    forced = load_agent("published", {"compile": True, "bfloat16": True, "cuda_graphs": True})
    assert tuning.choose_tuning(forced, CPU, 1) == tuning.Tuning(cuda_graphs=False, bfloat16=True, compile=True)


def test_training_and_deployed_networks_agree_in_value_and_gradient():
    network = make_learner().model.actor.network
    prepared = torch.randn(64, 8, generator=torch.Generator().manual_seed(0)) * 30
    deployed = network.deployable().requires_grad_()
    ours, theirs = network(prepared), deployed(prepared[:, :5])
    assert_close(ours, theirs)
    expected = torch.autograd.grad(theirs.mean(), list(deployed.parameters()))
    assert_close(torch.autograd.grad(ours.mean(), list(network.parameters())), expected)
