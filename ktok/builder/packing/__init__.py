"""Batches, in input order, to shards, indexes and columns."""
