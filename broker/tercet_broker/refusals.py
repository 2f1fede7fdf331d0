"""The refusals that every engine gives."""

from tercet.errors import TercetError, error


def key_reused() -> TercetError:
    detail = "This idempotency key was used for a different request"
    return error("IDEMPOTENCY_KEY_REUSED", detail, "X-Idempotency-Key", None, "Give each request a new key.")


def lock_held(lock: str) -> TercetError:
    key, advice = lock.partition("\n")[2], "Wait for that task to end, or cancel it."
    return error("RESOURCE_CONFLICT", f"A live task holds '{key}'", "constraints.exclusive", key, advice)


def bad_cursor(cursor: str | None) -> TercetError:
    return error(
        "INVALID_INPUT", "That is not a cursor", "cursor", cursor, "Use the 'next' of the page before."
    )


def lease_lost() -> TercetError:
    advice = "Stop the work and drop its result. Renew a lease well within its expires_in."
    return error(
        "LEASE_LOST", "The claim has lapsed or ended, or its task is being stopped", "lease", None, advice
    )
