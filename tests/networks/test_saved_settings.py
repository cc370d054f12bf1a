"""A checkpoint that holds its training's settings beside its tensors."""

import sys
from types import ModuleType

import torch

from harness.networks.checkpoint import read_state


def test_internvideos_settings_are_read_without_their_class(tmp_path, monkeypatch):
    easy_dict = type("EasyDict", (dict,), {"__module__": "utils.easydict"})
    settings = easy_dict(model=easy_dict(frames=8))
    vars(settings).update(settings)
    with monkeypatch.context() as patch:
        for name in ("utils", "utils.easydict"):
            patch.setitem(sys.modules, name, ModuleType(name))
        sys.modules["utils.easydict"].EasyDict = easy_dict
        torch.save({"model": {"temp": torch.tensor(0.5)}, "config": settings}, tmp_path / "saved.pth")
    assert read_state(tmp_path / "saved.pth", "torch") == {"temp": 0.5}
