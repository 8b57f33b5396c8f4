"""Buckler's trainable models in PyTorch, written for speed. Each reads Buckler's own files."""
