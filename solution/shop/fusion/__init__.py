"""Fitted signals for small models. Only a calibration leads here."""
