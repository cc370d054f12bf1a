"""A network on its device, run in the precision that its protocol names."""

import importlib.util
import pickle
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import torch
from safetensors import SafetensorError

from harness.errors import InputError, UnavailableError, missing_package
from harness.networks.checkpoint import read_state
from harness.protocol.definition import DeviceClass, Weight

_EXTRAS = {"pyiqa": "iqa"} | dict.fromkeys(
    ("icecream", "onnxruntime", "sentencepiece", "tokenizers", "transformers"), "vmbench"
)
Parts = Sequence[tuple[str, Weight, Path]]


class Network:
    def __init__(
        self, weight: Weight, path: Path, device: str, batch_size: int | None = None, parts: Parts = ()
    ) -> None:
        """Every file has had its digest checked. `batch_size` overrides each metric's own choice."""
        self.device = torch.device(device)
        if self.device.index is not None:  # or each worker would also make a context on the first GPU
            torch.cuda.set_device(self.device)
        self.batch_size = batch_size
        self.dtype: torch.dtype = getattr(torch, weight.precision[cast(DeviceClass, self.device.type)])
        self.recent: OrderedDict[Hashable, torch.Tensor] = OrderedDict()  # outputs that metrics share
        try:
            self.model: Any = self._load(weight, path, parts)
        except ModuleNotFoundError as error:
            raise missing_package(str(weight.network), error, _EXTRAS.get(str(error.name))) from None
        except torch.OutOfMemoryError:
            raise UnavailableError(f"{device} has too little free memory for {weight.network}") from None
        except pickle.UnpicklingError:
            raise InputError(
                f"{weight.source.file} holds more than tensors, or is damaged; it was not loaded"
            ) from None
        except (
            RuntimeError,
            ValueError,
            TypeError,
            KeyError,
            AttributeError,
            EOFError,
            SafetensorError,
        ) as error:
            raise InputError(f"{weight.source.file} does not load as {weight.network}: {error}") from None

    def _load(self, weight: Weight, path: Path, parts: Parts) -> Any:
        """Further files of tensors join the first. Any other part is passed by its name, as bytes."""
        module = network_module(str(weight.network))
        content: Any = read_state(path, weight.format) if weight.holds_tensors else path.read_bytes()
        extras: dict[str, Any] = {"dtype": self.dtype} if getattr(module, "CASTS_ITS_WEIGHTS", False) else {}
        for name, part, part_path in parts:
            if part.holds_tensors:
                content |= read_state(part_path, part.format)
            else:
                extras[name] = part_path.read_bytes()
        return module.load(content, weight.architecture, self.device, **extras)

    @contextmanager
    def active(self) -> Iterator[Any]:
        """The model, ready to call. Float32 means IEEE float32: TF32 is off."""
        backends: list[Any] = [torch.backends.cuda.matmul, torch.backends.cudnn.conv]  # type: ignore[attr-defined]
        before = [backend.fp32_precision for backend in backends]
        reduced = self.dtype != torch.float32
        try:
            for backend in backends:
                backend.fp32_precision = "ieee"
            with (
                torch.inference_mode(),
                torch.autocast(self.device.type, self.dtype if reduced else None, reduced),
            ):
                yield self.model
        finally:
            for backend, precision in zip(backends, before, strict=True):
                backend.fp32_precision = precision


def network_module(name: str) -> Any:
    """The module with this network's `layout` and `load`."""
    if importlib.util.find_spec(f"harness.networks.{name}") is None:
        raise InputError(f"this version of the harness has no network called {name}")
    return importlib.import_module(f"harness.networks.{name}")
