"""Which records go into the dataset, and under which numbers and ids."""
