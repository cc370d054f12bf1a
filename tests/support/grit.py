"""GRiT's entries in the released protocol, and its four rules run with them."""

from functools import cache
from pathlib import Path

from harness.metrics.vbench.color import Color
from harness.metrics.vbench.multiple_objects import MultipleObjects
from harness.metrics.vbench.object_class import ObjectClass
from harness.metrics.vbench.spatial_relationship import SpatialRelationship
from harness.networks.loaded import Network
from harness.protocol.shipped import load_protocol
from harness.sdk.testing import measure
from harness.weights.store import obtain

RULES = {
    "object_class": ObjectClass,
    "multiple_objects": MultipleObjects,
    "color": Color,
    "spatial_relationship": SpatialRelationship,
}


@cache
def definition():
    return load_protocol("vbench_v1").definition


def vocabulary_file():
    return Path(obtain(definition().weights["bert_vocabulary"]).path)


def load_network(weight, path, device="cpu"):
    vocabulary = ("vocabulary", definition().weights["bert_vocabulary"], vocabulary_file())
    return Network(weight, path, device, [vocabulary])


def measured(dimension, frames, network, settings=None, **fields):
    settings = definition().metrics[f"vbench_{dimension}"].settings | (settings or {})
    return measure(RULES[dimension], frames, settings, fields=fields, networks={"detector": network})
