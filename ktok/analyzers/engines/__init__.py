"""One analyzer a file. Each sets ENGINE to its class."""
