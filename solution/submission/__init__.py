"""Evaluator adapters and bundles."""
