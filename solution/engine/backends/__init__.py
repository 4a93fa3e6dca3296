"""The back ends, each behind the contract."""
