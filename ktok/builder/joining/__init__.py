"""Make one dataset of several, without tokenizing again. `ktok merge` and --append both do that."""
