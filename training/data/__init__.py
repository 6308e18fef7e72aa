"""Training data: loading clips, and sampling batches from them and from the gait."""
