"""Choosing torch's device, and making it repeat itself for as long as a run lasts."""

import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from drop7.arena.threads import available_cores
from drop7.store.errors import Drop7Error

_WORKSPACE = "CUBLAS_WORKSPACE_CONFIG"


def _precision() -> tuple[str, str, str]:
    """Of matrix products: by torch's older switch, then on a card and on the CPU by its newer ones."""
    newer = torch.backends.cuda.matmul.fp32_precision, torch.backends.mkldnn.matmul.fp32_precision  # type: ignore[attr-defined]
    try:
        return torch.get_float32_matmul_precision(), *newer
    except RuntimeError:  # only the newer ones have been set
        return "highest", *newer


def _set_precision(older: str, card: str, cpu: str) -> None:
    torch.set_float32_matmul_precision(older)
    torch.backends.cuda.matmul.fp32_precision = card
    torch.backends.mkldnn.matmul.fp32_precision = cpu  # type: ignore[attr-defined]


@contextmanager
def _repeatable(threads: int, uses_cuda: bool) -> Iterator[None]:
    with ExitStack() as undo, torch.inference_mode(False), torch.enable_grad():
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        undo.callback(_set_precision, *_precision())
        # The learners' CPU operators are deterministic without this mode, and setting it imports Dynamo and Triton.
        if uses_cuda:
            undo.callback(torch.set_deterministic_debug_mode, torch.get_deterministic_debug_mode())
            torch.set_deterministic_debug_mode("error")
            if _WORKSPACE not in os.environ:
                os.environ[_WORKSPACE] = ":4096:8"
                undo.callback(os.environ.pop, _WORKSPACE, None)
        torch.set_num_threads(min(threads, available_cores()))
        torch.set_default_dtype(torch.float32)
        torch.set_float32_matmul_precision("highest")
        yield


def _try_a_kernel(device: str) -> None:
    ones = torch.ones(8, 8, device=device)
    (ones @ ones).sum().item()


def _check_cuda_device(name: str) -> str:
    """Return `name` as `cuda:N`, after running a kernel on that device.

    A listed device can still be too old for this torch, be out of memory, or have an incompatible driver.
    """
    index = int(name.partition(":")[2] or 0)
    if index >= torch.cuda.device_count():
        raise Drop7Error(
            f"--device {name}: torch {torch.__version__} sees {torch.cuda.device_count()} CUDA devices here; "
            "use --device cpu"
        )
    device = f"cuda:{index}"
    try:
        with warnings.catch_warnings(action="ignore"):
            _try_a_kernel(device)
    except RuntimeError as error:
        reason = str(error).strip().partition("\n")[0]
        raise Drop7Error(
            f"--device {name}: {device} is present but can't run a kernel ({reason}); use --device cpu"
        ) from error
    return device


@contextmanager
def _naming_full_card(device: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # Only torch's allocator has an error class. The driver and cuBLAS say it in words.
        full = isinstance(error, torch.OutOfMemoryError) or any(
            words in str(error) for words in ("CUDA error: out of memory", "CUBLAS_STATUS_ALLOC_FAILED")
        )
        if not full:
            raise
        raise Drop7Error(
            f"--device {device}: the card ran out of memory; free it of other programs, or use --device cpu. "
            "The same command then goes on from the last saved state"
        ) from error


@contextmanager
def prepared_device(name: str, threads: int) -> Iterator[str]:
    """Configure torch for `name` (`cpu` or `cuda[:N]`) and yield the device. Its settings are restored on exit."""
    uses_cuda = name != "cpu"
    with _repeatable(threads, uses_cuda):
        device = _check_cuda_device(name) if uses_cuda else name
        with _naming_full_card(device):
            yield device


def torch_environment(device: str) -> dict[str, Any]:
    card = torch.cuda.get_device_name(device) if device.startswith("cuda") else None
    return {"torch": str(torch.__version__), "torchThreads": torch.get_num_threads(), "card": card}
