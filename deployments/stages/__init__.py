"""The root, pose and VQ stages as deployments, each of which batches its requests."""
