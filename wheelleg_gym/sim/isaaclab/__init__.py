"""The task's physics on Isaac Lab."""
