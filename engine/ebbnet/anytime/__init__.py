"""Approximations that get better with time, and `auto`, which shares the time among them."""
