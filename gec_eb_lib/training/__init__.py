"""One training loop for every method, stage, device and number of processes."""
