"""A network on its device, run in the precision that its protocol names."""

import pickle
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, cast

import torch
from safetensors import SafetensorError

from harness.errors import InputError, UnavailableError, missing_package
from harness.exhaustion import is_out_of_memory
from harness.networks.checkpoint import read_state
from harness.networks.names import network_module
from harness.protocol.definition import TF32_LAYERS, DeviceClass, Weight

_EXTRAS = {"pyiqa": "iqa"} | dict.fromkeys(
    ("icecream", "onnxruntime", "sentencepiece", "transformers"), "vmbench"
)
Parts = Sequence[tuple[str, Weight, Path]]


class Network:
    def __init__(self, weight: Weight, path: Path, device: str, parts: Parts = ()) -> None:
        """Every file has had its digest checked."""
        self.device = torch.device(device)
        precision = weight.precision[cast(DeviceClass, self.device.type)]
        self._in_tf32 = TF32_LAYERS.get(precision, ())
        self.dtype: torch.dtype = getattr(torch, "float32" if self._in_tf32 else precision)
        try:
            with self._selected():
                self.model: Any = self._load(weight, path, parts)
        except ModuleNotFoundError as error:
            raise missing_package(str(weight.network), error, _EXTRAS.get(str(error.name))) from None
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
            MemoryError,
            SafetensorError,
        ) as error:
            if is_out_of_memory(error):
                raise UnavailableError(f"{device} has too little free memory for {weight.network}") from None
            raise InputError(f"{weight.source.file} does not load as {weight.network}: {error}") from error

    def _load(self, weight: Weight, path: Path, parts: Parts) -> Any:
        """Further files of tensors join a first one. Any other part is passed by its name."""
        module = network_module(str(weight.network))
        content = _read(weight, path)
        extras: dict[str, Any] = {"dtype": self.dtype} if getattr(module, "CASTS_ITS_WEIGHTS", False) else {}
        for name, part, part_path in parts:
            if part.holds_tensors and weight.holds_tensors:
                content |= _read(part, part_path)
            else:
                extras[name] = _read(part, part_path)
        return module.load(content, weight.architecture, self.device, **extras)

    @contextmanager
    def active(self) -> Iterator[Any]:
        """The model, ready to call. Float32 means IEEE float32 unless the protocol names TF32."""
        with (
            self._selected(),
            float32_products(self.device.type, self._in_tf32),
            torch.inference_mode(),
            self._in_its_precision(),
        ):
            yield self.model

    def _in_its_precision(self) -> AbstractContextManager[object]:
        if self.dtype != torch.float32:
            return torch.autocast(self.device.type, self.dtype)
        # This network may be called from within another's signal. Entering autocast is too slow to do in vain.
        is_on = torch.is_autocast_enabled(self.device.type)
        return torch.autocast(self.device.type, enabled=False) if is_on else nullcontext()

    def _selected(self) -> AbstractContextManager[object]:
        """Without this, each worker would also make a context on the first GPU."""
        return nullcontext() if self.device.index is None else torch.cuda.device(self.device)


def _read(weight: Weight, path: Path) -> Any:
    return read_state(path, weight.format) if weight.holds_tensors else path.read_bytes()


@contextmanager
def float32_products(device_class: str, in_tf32: Collection[str]) -> Iterator[None]:
    """Set how float32 products and convolutions are computed, whatever the program has chosen for itself."""
    backends: Any = torch.backends
    switches = (backends.mkldnn.matmul, backends.mkldnn.conv)
    if device_class == "cuda":
        switches = (backends.cuda.matmul, backends.cudnn.conv)
    before = [(switch, switch.fp32_precision) for switch in switches]
    try:
        for layers, switch in zip(("products", "convolutions"), switches, strict=True):
            switch.fp32_precision = "tf32" if layers in in_tf32 else "ieee"
        yield
    finally:
        for switch, found in before:
            switch.fp32_precision = "none"  # it then follows torch's general setting, as it may have before
            if switch.fp32_precision != found:
                switch.fp32_precision = found
