"""Reading a whole training checkpoint, as VMBench's commonsense classifier is published."""

import argparse
import pickle
import sys
import zipfile

import numpy as np
import psutil
import pytest
import torch

from harness.networks.checkpoint import read_state

WEIGHT = torch.arange(6.0).reshape(2, 3)


def training_checkpoint(moments=1, rate=None):
    optimizer = {
        "state": {0: {"exp_avg": torch.ones(moments)}},
        "param_groups": [
            {"lr": rate or np.float64(1e-3), "weight_decay": np.float32(0.1), "step": np.int64(3)}
        ],
    }
    return {"model": {"head.weight": WEIGHT}, "optimizer": optimizer, "args": argparse.Namespace(epochs=3)}


@pytest.mark.parametrize("module", [b"numpy.core.multiarray", b"numpy._core.multiarray"])
def test_numpy_scalars_load_under_the_names_of_numpy_1_and_2(tmp_path, module):
    torch.save(training_checkpoint(), tmp_path / "saved.pt")
    with zipfile.ZipFile(tmp_path / "saved.pt") as saved, zipfile.ZipFile(tmp_path / "file", "w") as renamed:
        assert b"numpy._core.multiarray" in saved.read("saved/data.pkl")
        for name in saved.namelist():
            renamed.writestr(name, saved.read(name).replace(b"numpy._core.multiarray", module))
    torch.testing.assert_close(read_state(tmp_path / "file", "torch"), {"head.weight": WEIGHT})


def test_a_file_from_before_pytorch_1_6_loads(tmp_path):
    torch.save(training_checkpoint(), tmp_path / "file", _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_state(tmp_path / "file", "torch"), {"head.weight": WEIGHT})


def test_an_array_of_objects_is_still_refused(tmp_path):
    torch.save(training_checkpoint(rate=[np.array([{}], dtype=object)]), tmp_path / "file")
    with pytest.raises(pickle.UnpicklingError):
        read_state(tmp_path / "file", "torch")


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's account of mapped files")
def test_the_optimisers_state_is_not_read_and_the_file_is_never_written(tmp_path):
    path = tmp_path / "file"
    torch.save(training_checkpoint(moments=8 << 20), path)
    state = read_state(path, "torch")
    state["head.weight"] += 1
    (mapped,) = [each for each in psutil.Process().memory_maps() if each.path == str(path)]
    assert mapped.rss < mapped.size / 4
    assert torch.equal(read_state(path, "torch")["head.weight"], WEIGHT)
