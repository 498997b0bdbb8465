"""Turn a tokenizer into the tables of a kernel, if its pipeline is one that a kernel follows exactly."""
