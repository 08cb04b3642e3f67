"""Agreement scores of two partitions or covers."""
