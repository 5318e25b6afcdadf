"""ONNX Runtime, set up for small networks."""

import onnxruntime

# The tensors of every policy that crossgap writes.
OBS, ACTION, STATE, NEXT_STATE = "obs", "action", "state", "next_state"
INTERFACES = ([OBS, ACTION], [OBS, STATE, ACTION, NEXT_STATE])


def open_session(model: bytes | str) -> onnxruntime.InferenceSession:
    """A session on the calling thread alone: a pool would spin on cores that others need."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # failures arrive as exceptions
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
