"""PPO itself: the networks, acting, advantages, the loss and the update."""
