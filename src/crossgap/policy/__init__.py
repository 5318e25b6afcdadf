"""Networks, and ONNX in and out."""
