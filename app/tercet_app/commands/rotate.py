"""Replace the signing key. Tokens that the old one signed stay good for a while, so no request fails."""

import argparse

from tercet.engine import Registry
from tercet.settings.loading import load_settings
from tercet.tokens.claims import MAX_TTL, OPERATOR
from tercet.tokens.ledger import Ledger
from tercet_app.commands import amounts
from tercet_app.keys import Keyring, local_keyring

SPREAD = 300  # seconds for copies of a key file to reach every issuer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "how long older keys stay good (default: a day, as long as any token; 0 after a leak)"
    parser.add_argument(
        "--overlap", type=amounts.between(0, MAX_TTL), default=MAX_TTL, metavar="SECONDS", help=about
    )
    about = f"when the new key begins to sign (default: now; with auth.key_file and an overlap, in {SPREAD})"
    parser.add_argument("--after", type=amounts.between(0, MAX_TTL), metavar="SECONDS", help=about)
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    from tercet_app.commands.records import note_in_trail, with_registry
    from tercet_app.commands.terminal import print_value

    folder, settings = args.project, load_settings(args.project)
    after = (SPREAD if settings.auth.key_file and args.overlap else 0) if args.after is None else args.after
    if settings.auth.key_file and not (first := Keyring(folder, settings.auth)).path.exists():
        first.create()
        print_value({"path": str(first.path)} if args.json else f"Made a first signing key, in {first.path}.")
        return 0
    keyring = local_keyring(folder, settings.auth)
    detail = f"signs in {after} s; older keys end {args.overlap} s later"

    async def rotate(registry: Registry) -> str:
        file = keyring.rotate(after, args.overlap)
        for each in file.earlier:  # agents that hold no key hear of its end sooner so than from the issuer
            await Ledger(registry).retire(each.key["kid"], each.good_until)
        await registry.audit(OPERATOR, "key rotate", file.key["kid"], detail)
        return file.key["kid"]

    if args.overlap < MAX_TTL:
        kid = with_registry(folder, settings, rotate)
    else:  # no token outlives its key, so there is nothing to tell
        kid = keyring.rotate(after, args.overlap).key["kid"]
        note_in_trail(folder, settings, "key rotate", kid, detail)
    facts = {"kid": kid, "path": str(keyring.path), "after": after, "overlap": args.overlap}
    print_value(facts if args.json else f"The new key {kid} is in {keyring.path}. It {detail}.")
    return 0
