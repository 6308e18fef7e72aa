"""Training a model. Its modules need PyTorch, which the `train` extra installs."""
