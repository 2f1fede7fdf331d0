"""Tokens: minting them, turning them back into rights, and ending them early."""

from tercet.tokens.claims import MAX_TTL
from tercet.tokens.signing import Signer, new_key
from tercet.tokens.verifying import Verifier

__all__ = ["MAX_TTL", "Signer", "Verifier", "new_key"]
