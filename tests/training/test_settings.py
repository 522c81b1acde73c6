"""Choosing a device, and leaving torch as it was. A card's faults are planted, since there may be none here."""

import os

import pytest
import torch

import drop7
from drop7.training import devices


def settings():
    return (
        torch.get_num_threads(),
        torch.get_deterministic_debug_mode(),
        torch.get_float32_matmul_precision(),
        torch.backends.cuda.matmul.allow_tf32,
        os.environ.get("CUBLAS_WORKSPACE_CONFIG"),
    )


@pytest.fixture
def users_settings():
    threads, precision = torch.get_num_threads(), torch.get_float32_matmul_precision()
    torch.set_num_threads(3)
    torch.set_float32_matmul_precision("high")
    yield settings()
    torch.set_num_threads(threads)
    torch.set_float32_matmul_precision(precision)


def failing(error):
    def fail(*_):
        raise error

    return fail


def test_a_run_leaves_torchs_settings_as_it_found_them(lab, monkeypatch, users_settings):
    name = lab.protocol()
    drop7.run(name, rehearse=True, threads=1)
    assert settings() == users_settings
    monkeypatch.setattr("drop7.kinds.ppo.learner.PpoLearner.step", failing(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        drop7.run(name, rehearse=True, threads=1)
    assert settings() == users_settings


@pytest.fixture
def cuda_device(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(devices, "_try_a_kernel", lambda device: None)


def test_auto_selects_the_cpu_when_cuda_is_available(lab, cuda_device):
    assert drop7.run(lab.protocol(), rehearse=True, threads=1).environments[-1]["device"] == "cpu"


def test_cuda_training_is_deterministic_and_restores_the_settings(cuda_device, users_settings):
    with devices.prepared_device("cuda", 1) as device:
        assert device == "cuda:0"
        assert torch.are_deterministic_algorithms_enabled()
        assert "CUBLAS_WORKSPACE_CONFIG" in os.environ
    assert settings() == users_settings


def test_cuda_device_that_cannot_run_a_kernel_is_an_error(lab, cuda_device, monkeypatch):
    monkeypatch.setattr(devices, "_try_a_kernel", failing(RuntimeError("CUDA error: no kernel image\nand a long hint")))
    outcome = lab("run", lab.protocol(), "--rehearse", "--device", "cuda")
    assert outcome.refused("can't run a kernel (CUDA error: no kernel image); use --device cpu")


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("CUBLAS_STATUS_ALLOC_FAILED")]
)
def test_a_full_card_is_one_clear_error_and_the_run_goes_on_afterwards(lab, monkeypatch, error):
    name = lab.protocol()
    with monkeypatch.context() as patched:
        patched.setattr("drop7.kinds.ppo.learner.PpoLearner.step", failing(error))
        assert lab("run", name).refused("ran out of memory", "--device cpu")
    assert lab("run", name).code in (0, 2)
