"""Building a dataset: settings, plan, encode, cache, pack, and the executors."""
