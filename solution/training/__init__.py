"""Calibrate, fine-tune, quantise."""
