"""What only CUDA GPUs need."""
