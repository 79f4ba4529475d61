"""Executes a plan: Papermill, kernels, progress and estimates."""
