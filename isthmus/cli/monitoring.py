"""`isthmus models monitor`."""


def monitor() -> None:
    """Show volume, refusals, drift, agreement, performance and queues."""
