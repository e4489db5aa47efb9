"""File readers. Bytes in, plain values out."""
