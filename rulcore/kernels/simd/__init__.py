"""Vector operations for kernels, on generic types that compile for any processor."""
