"""The task: actions, terminations, rewards, curricula, resets, commands and observations, for any simulator."""
