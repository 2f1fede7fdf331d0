"""`exclusive` keys, on any engine."""

from hashlib import sha256


def lock_name(lock: str) -> str:
    """Short and plain, whatever the caller's key holds."""
    return sha256(lock.encode()).hexdigest()[:32]
