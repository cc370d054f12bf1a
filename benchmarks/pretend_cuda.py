"""A pretend `cuda:0`, so that the GPU's code runs on a machine without one.

It keeps CUDA's autocast rules, refuses mixed devices and `.numpy()`, and counts operators, uploads and waits.
It says nothing about a real card's kernels, memory or speed.
"""

import inspect
import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

aten = torch.ops.aten
CUDA, _CPU, _META = torch.device("cuda", 0), torch.device("cpu"), torch.device("meta")
_INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
_READING = {aten._local_scalar_dense, aten.item, aten.is_nonzero, aten.equal}
_SHAPED_BY_VALUES = {aten.nonzero, aten.nonzero_numpy, aten.masked_select}
# A card sums these in float32 whatever their type. Doing the same is also far faster on most processors.
_PRODUCTS = {
    *(aten.linear, aten.matmul, aten.mm, aten.bmm, aten.addmm, aten.scaled_dot_product_attention),
    *(aten.convolution, aten.conv2d, aten.conv3d, aten.conv_transpose2d),
}
_HALVES = (torch.float16, torch.bfloat16)


@dataclass
class Tally:
    """What the device has been asked to do."""

    operators: int = 0  # without views, which launch nothing
    calls: int = 0  # with them
    pictures: int = 0  # uploaded as uint8 [H, W, 3]
    other_bytes: int = 0  # uploaded as anything but pictures and masks
    waits: Counter[str] = field(default_factory=Counter)  # by the line of the harness that waited

    def wait(self) -> None:
        frame = inspect.currentframe()
        while frame and not frame.f_globals["__name__"].startswith("harness."):
            frame = frame.f_back
        self.waits[f"{frame.f_globals['__name__']}:{frame.f_lineno}" if frame else "elsewhere"] += 1


class OnCuda(Tensor):
    """A tensor that says it is on `cuda:0`. The one that it holds is on the CPU, or is only a shape."""

    held: Tensor
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held: Tensor) -> "OnCuda":
        with torch.inference_mode(False):
            self = Tensor._make_wrapper_subclass(
                cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device=CUDA
            )
        self.held = held
        return self

    def __init__(self, held: Tensor) -> None:
        pass

    def __repr__(self) -> str:
        return f"OnCuda({list(self.shape)}, {self.dtype})"

    def __tensor_flatten__(self) -> tuple[list[str], None]:
        return ["held"], None

    @staticmethod
    def __tensor_unflatten__(inner: dict[str, Tensor], *_: object) -> "OnCuda":
        return OnCuda(inner["held"])

    def tolist(self) -> Any:
        return self.cpu().tolist()

    def numpy(self, **_: object) -> Any:
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    @classmethod
    def __torch_dispatch__(cls, operator: Any, *_: object, **__: object) -> Any:
        raise RuntimeError(f"{operator} was called outside the thread and the block of `pretend_cuda`")


class PretendDevice(TorchDispatchMode):
    """Every operator of the thread passes through here. Put a new `tally` in place to count afresh."""

    def __init__(self, computes: bool) -> None:
        super().__init__()
        self.tally, self.computes = Tally(), computes
        self._store = _CPU if computes else _META
        self._shapes: dict[object, Any] = {}  # torch works out many shapes in Python, which is slow

    def __torch_dispatch__(self, operator: Any, _: object, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        kind = operator.overloadpacket
        leaves = [x for each in (*args, *kwargs.values()) for x in (each if type(each) is list else [each])]
        there = [each for each in leaves if isinstance(each, OnCuda)]
        target = next((each for each in leaves if isinstance(each, torch.device)), None)
        if not there and (target is None or target.type != "cuda"):
            return operator(*args, **kwargs)
        self.tally.calls += 1
        if kind in (aten.to, aten._to_copy, aten.type_as):
            return self._convert(operator, args, kwargs, target)
        if kind is aten.copy_:
            return self._copy(args[0], args[1], non_blocking=any(each is True for each in leaves))
        if kind is aten._has_compatible_shallow_copy_type:
            return False
        self._check(operator, args, leaves if there else [])
        if kind in _READING:
            return operator(*(_values(each) if isinstance(each, OnCuda) else each for each in args))
        self.tally.operators += not operator.is_view
        if self.computes:
            result = self._run(operator, args, kwargs, there)
        else:
            if (key := (operator, *kwargs, *map(_signature, leaves))) not in self._shapes:
                self._shapes[key] = self._run(operator, args, kwargs, there)
            result = self._shapes[key]
        if target is not None and target.type != "cuda":  # such as `zeros_like(x, device="cpu")`
            return result
        given = {id(each.held): each for each in there if each.held.shape == each.shape}

        def outer(value: Any) -> Any:
            if not isinstance(value, Tensor):
                return type(value)(map(outer, value)) if isinstance(value, list | tuple) else value
            return given[id(value)] if id(value) in given else OnCuda(value)

        return outer(result)

    def _check(self, operator: Any, args: Any, leaves: list[Any]) -> None:
        """Refuse what CUDA refuses, and note where it would wait."""
        kind = operator.overloadpacket
        here = [x for x in leaves if isinstance(x, Tensor) and not isinstance(x, OnCuda) and x.dim()]
        if operator.namespace == "mkldnn" or (here and not (kind in _INDEXING and args[0].is_cuda)):
            raise RuntimeError(f"Expected all tensors to be on the same device in {operator}")
        by_mask = kind in _INDEXING and any(x is not None and x.dtype == torch.bool for x in args[1])
        if here or by_mask or kind in _READING or kind in _SHAPED_BY_VALUES:
            self.tally.wait()

    def _run(self, operator: Any, args: Any, kwargs: Any, there: list[OnCuda]) -> Any:
        args, kwargs = tree_map(self._inner, (args, kwargs))
        with torch._C._DisableAutocast():
            if operator.overloadpacket not in _PRODUCTS or there[0].dtype not in _HALVES or "out" in kwargs:
                return operator(*args, **kwargs)
            if len({each.dtype for each in there if each.is_floating_point()}) > 1:
                raise RuntimeError(f"Expected all tensors to have the same type in {operator}")
            args, kwargs = tree_map(_widened, (args, kwargs))
            return operator(*args, **kwargs).to(there[0].dtype)

    def _inner(self, value: Any) -> Any:
        if isinstance(value, OnCuda):
            return value.held
        return self._store if isinstance(value, torch.device) and value.type == "cuda" else value

    def _convert(self, operator: Any, args: Any, kwargs: Any, target: torch.device | None) -> Tensor:
        source, *options = args
        if options and isinstance(options[0], Tensor):
            target = options[0].device
        target = target or source.device
        moves = target.type != source.device.type
        if moves:
            self._transfer(source, bool(kwargs.get("non_blocking")) or any(each is True for each in options))
        held = _values(source) if moves and source.is_cuda else self._inner(source)
        result = operator(held, *tree_map(self._inner, options), **tree_map(self._inner, kwargs))
        if result is held and not moves:
            return source
        self.tally.operators += 1
        result = result.clone() if result is held else result
        return OnCuda(result) if target.type == "cuda" else result

    def _copy(self, into: Tensor, source: Tensor, non_blocking: bool) -> Tensor:
        if into.is_cuda != source.is_cuda and (source.is_cuda or source.dim()):
            self._transfer(source, non_blocking)
        self.tally.operators += 1
        self._inner(into).copy_(self._inner(source) if into.is_cuda else _values(source))
        return into

    def _transfer(self, source: Tensor, non_blocking: bool) -> None:
        if source.is_cuda or not non_blocking:  # whatever comes back is waited for before it is read
            self.tally.wait()
        if source.is_cuda or source.dtype == torch.bool:
            return
        if source.dtype == torch.uint8 and source.dim() >= 3 and source.shape[-1] == 3:
            self.tally.pictures += math.prod(source.shape[:-3])
        else:
            self.tally.other_bytes += source.nbytes


def _signature(value: Any) -> object:
    return (value.shape, value.stride(), value.dtype) if isinstance(value, Tensor) else (type(value), value)


def _widened(value: Any) -> Any:
    return value.float() if isinstance(value, Tensor) and value.dtype in _HALVES else value


def _values(tensor: OnCuda) -> Tensor:
    """A device that computes nothing gives ones, and masks whose first half of each row is set."""
    if not tensor.held.is_meta:
        return tensor.held
    values = torch.ones(tensor.shape, dtype=tensor.dtype)
    if tensor.dtype == torch.bool and tensor.dim() > 1:
        values[..., tensor.shape[-1] // 2 :] = False
    return values


def _in_float32(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Autocast widens an operator inside this function, which a dispatch mode never sees."""

    def widening(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        widens = isinstance(x, OnCuda) and x.dtype in _HALVES and torch.is_autocast_enabled("cuda")
        return function(x.float() if widens else x, *args, **kwargs)

    return widening


@contextmanager
def pretend_cuda(computes: bool = True) -> Iterator[PretendDevice]:
    """Unless it `computes`, the device follows only shapes, so full-size runs are quick and their scores void."""
    card = SimpleNamespace(total_memory=80 << 30, major=9, minor=0, name="pretend")
    answers = {
        "_lazy_init": None,
        "init": None,
        "set_device": None,
        "synchronize": None,
        "get_rng_state": None,
        "set_rng_state": None,
        "_exchange_device": 0,
        "_maybe_exchange_device": 0,
        "current_device": 0,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "get_device_name": card.name,
        "get_device_properties": card,
    }
    with ExitStack() as stack:
        for name, answer in answers.items():
            stack.enter_context(mock.patch.object(torch.cuda, name, lambda *_, _answer=answer, **__: _answer))
        stack.enter_context(mock.patch("torch.cuda.amp.common.amp_definitely_not_available", lambda: False))
        stack.enter_context(mock.patch("harness.runner.environment.gpu_count", lambda: 1))
        stack.enter_context(mock.patch.object(Tensor, "pin_memory", lambda self: self.clone()))
        for owner, name in ((torch.nn.functional, "interpolate"), (Tensor, "square")):
            stack.enter_context(mock.patch.object(owner, name, _in_float32(getattr(owner, name))))
        torch._C._ensureCUDADeviceGuardSet()
        torch._C._set_only_lift_cpu_tensors(True)
        stack.callback(torch._C._set_only_lift_cpu_tensors, False)
        yield stack.enter_context(PretendDevice(computes))
