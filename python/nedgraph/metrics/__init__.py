"""Scores of partitions."""
