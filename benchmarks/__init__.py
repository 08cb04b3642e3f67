"""Benchmarks against other libraries, and the asv suite."""
