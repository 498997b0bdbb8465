"""Files to records: find the inputs, cut them into chunks, read a chunk, and pick its fields."""
