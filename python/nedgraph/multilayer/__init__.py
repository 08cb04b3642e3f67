"""Communities across time and layers. A *state* is one vertex in one layer."""
