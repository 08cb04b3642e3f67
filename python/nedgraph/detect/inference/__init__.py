"""Statistical inference of communities under a planted partition model."""
