"""Reading a dataset, with numpy alone."""
