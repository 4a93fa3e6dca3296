"""When a sample may start: only while those in flight can still finish in time."""
