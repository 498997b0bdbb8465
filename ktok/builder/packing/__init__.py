"""Entries, in input order, to passages, shards, indexes and columns."""
