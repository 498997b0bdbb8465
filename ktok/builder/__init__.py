"""Building a dataset: its settings, the plan, the tasks of workers, and packing."""
