"""On the `PYTHONPATH` of a user's code, so that each Python process that it starts runs `sitecustomize`."""
