"""Small, complete trainers. They need PyTorch."""
