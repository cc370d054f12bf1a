"""A network exported to ONNX. It runs on the CPU, whatever the device."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray

from harness.errors import CaseError
from harness.inputs.frames import Pixels


class Exported:
    def __init__(self, content: bytes, architecture: Mapping[str, Any], outputs: Sequence[str]) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # other networks take turns
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # its error types share no other base
            raise ValueError(error) from None
        if missing := set(outputs) - {each.name for each in self._session.get_outputs()}:
            raise ValueError(f"it has no output called {' or '.join(sorted(missing))}")
        self._input, self._outputs = self._session.get_inputs()[0].name, list(outputs)
        self._mean, self._std = (
            np.array(architecture[name], np.float32)[:, None, None] for name in ("mean", "std")
        )

    def __call__(self, picture: Pixels) -> list[NDArray[np.float32]]:
        pixels = picture.transpose(2, 0, 1)[None].astype(np.float32, order="C")
        pixels -= self._mean
        pixels /= self._std
        outputs = [batch[0] for batch in self._session.run(self._outputs, {self._input: pixels})]
        if not all(np.isfinite(output).all() for output in outputs):
            raise CaseError("a pose network gave non-finite output")
        return outputs
