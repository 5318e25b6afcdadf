"""On the robot, or in a simulator that runs elsewhere: needs only NumPy and ONNX Runtime."""

from crossgap.runtime.controller import Controller
from crossgap.runtime.explore import Explorer
from crossgap.runtime.recorder import Recorder

__all__ = ["Controller", "Explorer", "Recorder"]
