"""The steps that turn a chunk of input into passages. Each is a small frozen value with one method."""
