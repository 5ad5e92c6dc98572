"""What `ppo.play` shows: a policy driving, in the browser or in a video."""
