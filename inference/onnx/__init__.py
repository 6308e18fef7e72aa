"""Building the networks as ONNX graphs, caching them, and running them."""
