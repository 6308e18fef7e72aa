"""ONNX Runtime's sessions on the CPU and on CUDA. No other module imports ONNX Runtime."""

import contextlib
import ctypes.util
import io
import os
import re
from functools import cache

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; on by default, on Linux too

import numpy as np
import onnxruntime

from ..bundle import ModelError
from ..options import Device
from ..packing import Arrays
from .builder import WEIGHTS_FILE, Graph, PreparedGraph, pack

VERSION: str = onnxruntime.__version__

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_CUDA_OPTIONS = {
    "use_tf32": "0",  # TF32 keeps 10 bits of each factor, which is not float32
    "arena_extend_strategy": "kSameAsRequested",  # several stages share one GPU
}
_CUDA_ADVICE = (
    "It needs an NVIDIA GPU, a driver for CUDA 13 and `pip install 'motionserve[cuda]'`; "
    "or choose the device cpu."
)
_ARCHITECTURE_ADVICE = (
    "This ONNX Runtime has no kernels for the GPU's architecture. Version 1.32 has them for "
    "compute capabilities 7.5 to 9.0 and 12.0 (T4, A100, L4, H100, RTX 20 to 50), and not for a "
    "V100 or a B200. Use such a GPU, build ONNX Runtime for yours, or choose the device cpu."
)
_SETTINGS = {
    # Threads spin between the nodes of a run, and sleep between runs.
    "session.force_spinning_stop": "1",
    "session.use_external_initializer_file_buffers_directly": "1",
    # See `products.BlockedMatmul`. The default of 128 leaves the memory idle for too long.
    "mlas.nchwc_pointwise_conv_max_input_channel_batch": "64",
}
_FATAL_ONLY = 4  # errors are raised; they need not be logged too


class Network:
    """An ONNX Runtime session. Raises `ModelError` if `device` is not available.

    A call picks the graph's inputs out of the arrays given, and returns the outputs by name.
    """

    def __init__(self, prepared: PreparedGraph, device: Device = "cpu", threads: int = 1) -> None:
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = threads
        settings.log_severity_level = _FATAL_ONLY
        settings.enable_mem_pattern = False  # it keeps a plan for every shape it has seen
        for key, value in _SETTINGS.items():
            settings.add_session_config_entry(key, value)
        if weights := prepared.weights:
            settings.add_external_initializers_from_files_in_memory(
                [WEIGHTS_FILE], [weights], [len(weights)]
            )
        self._prepared = prepared  # the session reads the weights where they lie
        self._session = _open(prepared.model, settings, device)
        self._inputs = [value.name for value in self._session.get_inputs()]
        self._outputs = [value.name for value in self._session.get_outputs()]
        self.provider: str = self._session.get_providers()[0]

    def __call__(self, arrays: Arrays) -> Arrays:
        inputs = {name: arrays[name] for name in self._inputs}
        if self.provider == _CUDA:
            results = self._run_bound(inputs, "cuda")
        else:
            results = self._session.run(self._outputs, inputs)
        return dict(zip(self._outputs, results, strict=True))  # pyright: ignore[reportReturnType]

    def _run_bound(self, inputs: Arrays, device: Device) -> list[np.ndarray]:
        """Copy each input once to where its nodes run, and the outputs back when all are done."""
        binding = self._session.io_binding()  # one for each run: shapes change, and callers overlap
        for name, array in inputs.items():
            binding.bind_cpu_input(name, np.ascontiguousarray(array))
        for name in self._outputs:
            binding.bind_output(name, device)
        binding.synchronize_inputs()
        self._session.run_with_iobinding(binding)
        return binding.copy_outputs_to_cpu()


def _open(
    model: bytes, settings: onnxruntime.SessionOptions, device: Device
) -> onnxruntime.InferenceSession:
    if device == "cpu":
        return onnxruntime.InferenceSession(model, settings, [_CPU], enable_fallback=0)
    try:
        # The CPU provider is always there, for the arithmetic on shapes.
        providers = [(_CUDA, _CUDA_OPTIONS), _CPU]
        session = onnxruntime.InferenceSession(model, settings, providers, enable_fallback=0)
    except Exception as error:  # ONNX Runtime's errors have no common base
        raise _cuda_error(error) from error
    if session.get_providers()[0] != _CUDA:  # it only logs this, even without fallback
        has_driver = ctypes.util.find_library("nvcuda" if os.name == "nt" else "cuda")
        cause = "its libraries did not load" if has_driver else "no NVIDIA driver was found"
        raise ModelError(f"CUDA is not available: {cause}. {_CUDA_ADVICE}")
    return session


@cache
def require_cuda() -> None:
    """Load the CUDA libraries and run a trial session. Raises `ModelError` if that fails."""
    if _CUDA not in onnxruntime.get_available_providers():
        raise ModelError(
            "This ONNX Runtime was built without CUDA. On Linux or Windows, uninstall both "
            "onnxruntime and onnxruntime-gpu, then `pip install 'motionserve[cuda]'`."
        )
    onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    with contextlib.redirect_stdout(io.StringIO()):  # it prints a line for each missing library
        onnxruntime.preload_dlls()
    g = Graph({})
    g.output("y", g.Relu(g.input("x", np.float32, 1)))
    network = Network(pack(g), "cuda")
    try:
        network({"x": np.ones(1, np.float32)})
    except Exception as error:  # such as a GPU that is too old for this build's kernels
        raise _cuda_error(error) from error


def _cuda_error(error: Exception) -> ModelError:
    """Extract the cause from one of ONNX Runtime's long C++ messages."""
    text = " ".join(str(error).split())
    cause = re.search(r"CU\w+ failure \d+: [^;]*[^; ]", text)
    lacks_kernels = re.search("no ?kernel ?image|ARCH_MISMATCH", text, re.IGNORECASE)
    advice = _ARCHITECTURE_ADVICE if lacks_kernels else _CUDA_ADVICE
    return ModelError(f"CUDA failed: {cause[0] if cause else text[-300:]}.\n{advice}")
