"""The dataset on disk: manifest, tensor files and publishing."""
