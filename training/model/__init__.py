"""The networks in PyTorch, with their losses and optimiser."""
