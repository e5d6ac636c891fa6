"""The engine: batching, threads, devices and the cache of plans."""
