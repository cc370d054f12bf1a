"""One module for each architecture: tensors go in and tensors come out, and nothing is scored here.

A protocol names such a module, whose `load` builds the network and whose `layout` lists its tensors.
"""
