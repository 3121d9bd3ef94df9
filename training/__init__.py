"""Training a LoRA adapter for the reference model on a CPU. README.md in this folder is the manual."""
