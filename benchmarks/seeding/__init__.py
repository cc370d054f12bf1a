"""How to make stand-ins for networks. Each module here may have two tables, by the network's name.

`SEEDERS` has functions that write a file of the real one's layout. A part without a network of its own is listed by
its role, and its function is given the weight that it belongs to. `SMALL` has changes to the architecture that make
a network run in milliseconds.
"""
