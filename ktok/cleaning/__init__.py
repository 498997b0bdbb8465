"""Patterns that find what to take out of a text. Each runs in linear time, since every repeat in it is bounded."""
