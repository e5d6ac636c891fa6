"""What `/metrics` reports. No label holds anything that a client chose."""

from prometheus_client import Counter, Gauge, Histogram

REQUESTS = Counter("tolka_requests", "Requests answered.", ["route", "status"])
SECONDS = Histogram("tolka_request_seconds", "Time from a request's arrival to its reply.", ["route"])
IN_PROGRESS = Gauge("tolka_requests_in_progress", "Requests that hold a place in the queue.")
BATCH = Histogram("tolka_batch_sentences", "Sentences searched together.", buckets=[1, 2, 4, 8, 16, 32, 64, 128])
