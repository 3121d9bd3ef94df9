"""The embedded model: getting its weights, and running llama.cpp once for all of a user's kernels."""
