"""The task's physics on MuJoCo."""
