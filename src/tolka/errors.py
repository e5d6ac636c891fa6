"""The one exception that users are meant to see."""


class TolkaError(Exception):
    """A mistake in the user's files or settings. The message names the cause and the remedy in a line or two."""
