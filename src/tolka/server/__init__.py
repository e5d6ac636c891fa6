"""Serving models over HTTP. Only `settings` can be imported without the `server` extra."""
