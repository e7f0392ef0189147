"""Where training runs: the device, its precision, and the other processes under torchrun."""

import ctypes
import os
import platform
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import cv2
import numba
import torch
from torch import distributed, nn

from tumordet.core.errors import UsageError
from tumordet.core.parallel import allotted_cores, cores
from tumordet.training.cpu.fused import fuse

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


@dataclass(frozen=True)
class Device:
    torch_device: torch.device
    rank: int = 0
    processes: int = 1
    loaders: int = 0  # processes that prepare batches for this one

    @property
    def leads(self) -> bool:
        """Whether this process is the leader (rank 0), the only one that writes files and prints."""
        return self.rank == 0

    @property
    def precision(self) -> torch.dtype:
        """The quickest type that the device computes in natively."""
        if self.torch_device.type == "cuda":
            return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
        native = self.torch_device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
        return torch.bfloat16 if native else torch.float32

    def accelerate(self, network: nn.Module) -> None:
        """Switch a network, in place, to the memory layout and kernels that are quickest on this device."""
        if self.torch_device.type == "mps":
            return
        for module in network.modules():
            if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
                # Not `contiguous`, which leaves a layer of one input channel as it is, and so its output too.
                module.weight.data = module.weight.data.to(memory_format=torch.channels_last)
        if self.torch_device.type == "cpu":
            fuse(network)
            _keep_freed_memory()

    def from_leader[T](self, value: T) -> T:
        """The leader's value, in every process. All wait until it has one."""
        values = [value]
        if self.processes > 1:
            distributed.broadcast_object_list(values)
        return values[0]


def start_loader(_worker: int) -> None:
    """Keep a loader process to one core. Ctrl-C is left to the main process, which then ends its loaders."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["OMP_NUM_THREADS"] = "1"
    cv2.setNumThreads(0)


def _keep_freed_memory() -> None:
    """glibc gives large blocks back to the system, and each step would fault every activation in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def _choose_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind, here in present.items() if here)
    if not present.get(name):
        raise UsageError(f"--device {name}: this machine has {', '.join(kind for kind in present if present[kind])}")
    if name == "cuda":
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device(name)


@contextmanager
def open_device(device_name: str = "auto") -> Iterator[Device]:
    """Choose the device, set the thread counts and, under torchrun, join the other processes."""
    device = _choose_device(device_name)
    threads = min(cores(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    numba.set_num_threads(threads)
    torch.set_num_threads(threads)
    # On a CPU the cores are better spent on the network. torchrun's OMP_NUM_THREADS=1 must not starve a GPU.
    share = allotted_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    loaders = 0 if device.type == "cpu" else min(max(share - 1, 1), 15)
    if not distributed.is_available() or not distributed.is_torchelastic_launched():
        yield Device(device, loaders=loaders)
        return
    # The others wait while the leader prepares data, or exports and tests a fold.
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=6))
    try:
        yield Device(device, distributed.get_rank(), distributed.get_world_size(), loaders)
    finally:
        distributed.destroy_process_group()
