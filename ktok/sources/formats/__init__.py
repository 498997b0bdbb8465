"""One file format a module.

Each has `split`, which runs in the parent and cuts a file into chunks, and `read`, which runs in a worker
and turns one chunk into rows. A chunk's dialect names the module that reads it.
"""
