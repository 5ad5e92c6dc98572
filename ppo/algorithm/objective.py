"""The PPO objective on TorchRL's actor, value operator and clipped loss, as two halves that share no weight."""

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torch import Tensor
from torchrl.modules import IndependentNormal, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss

from ppo.algorithm.networks import ActorCritic
from ppo.config import AgentConfig


class Objective:
    def __init__(self, model: ActorCritic, agent: AgentConfig) -> None:
        self._model, self._agent = model, agent
        self._gaussian, self._head = ProbabilisticActor(
            TensorDictModule(model.actor, in_keys=["policy_obs"], out_keys=["loc", "scale"]),
            in_keys=["loc", "scale"],
            distribution_class=IndependentNormal,
            distribution_kwargs={"validate_args": False},  # validating waits for the GPU
            return_log_prob=True,
        ).module
        # The loss gets only the actor's distribution, so that one pass of the network serves it and the exact KL.
        self._loss = ClipPPOLoss(
            self._head,
            ValueOperator(model.critic, in_keys=["critic_obs"]),
            clip_epsilon=agent.clip_param,
            entropy_bonus=False,  # its entropy waits for the GPU, or samples when compiled
            critic_coeff=0,  # leaves the critic's half to `loss_critic`
            loss_critic_type="l2",
            log_explained_variance=False,
            functional=False,
            device=model.actor.log_std.device,
        )
        # Given to the constructor this would become a tensor, and the loss's `if` on it would wait for the GPU.
        self._loss.clip_value = agent.clip_param if agent.use_clipped_value_loss else None

    def log_prob(self, loc: Tensor, scale: Tensor, action: Tensor) -> Tensor:
        return self._head.get_dist(TensorDict({"loc": loc, "scale": scale})).log_prob(action)

    def actor_loss(self, batch: TensorDict, old_scale: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and the surrogate and KL divergence to report."""
        batch = self._gaussian(batch.copy())
        surrogate = self._loss(batch)["loss_objective"]
        kl = gaussian_kl(batch["old_loc"], old_scale, batch["loc"], batch["scale"])
        return surrogate - self._agent.entropy_coef * self._model.actor.entropy(), torch.stack([surrogate, kl]).detach()

    def critic_loss(self, batch: TensorDict) -> tuple[Tensor, Tensor]:
        """The loss, and the unweighted value error to report."""
        error = self._loss.loss_critic(batch.copy())[0].mean()
        return self._agent.value_loss_coef * error, error.detach().reshape(1)


def gaussian_kl(old_loc: Tensor, old_scale: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
    """The mean divergence of the new policy from the old, with RSL-RL's offset inside the logarithm."""
    terms = torch.log(scale / old_scale + 1e-5) + (old_scale**2 + (old_loc - loc) ** 2) / (2 * scale**2) - 0.5
    return terms.sum(-1).mean()
