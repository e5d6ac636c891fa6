"""Encoders, decoders, presets and ensembles, behind the one interface in `base`."""
