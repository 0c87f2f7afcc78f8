"""Questions about the hardware that the library can use, which is the CPU."""

from eagerflow.config import list_logical_devices


def gpu_device_name() -> str:
    """The name of a GPU, or "" if there is none."""
    return next((device.name for device in list_logical_devices("GPU")), "")


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: object = None) -> bool:
    """Whether ops can run on a GPU."""
    return bool(gpu_device_name())


def is_built_with_cuda() -> bool:
    """Whether this build has a CUDA back end."""
    return False


is_built_with_gpu_support = is_built_with_cuda

__all__ = ["gpu_device_name", "is_built_with_cuda", "is_built_with_gpu_support", "is_gpu_available"]
