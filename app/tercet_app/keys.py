"""A project's signing keys: the newest, made when it is first needed, and those that it is taking over from."""

import contextlib
import fcntl
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
from jose.exceptions import JOSEError

from tercet.errors import TercetError, error
from tercet.paths import expanded
from tercet.settings.auth import Auth
from tercet.tokens import Signer, new_key
from tercet.tokens.claims import Jwk
from tercet_adapters.stores.disk import write_durably
from tercet_app.home import private_folder


class Earlier(msgspec.Struct):
    key: dict[str, str]
    signs_until: float
    good_until: float


class KeyFile(msgspec.Struct, omit_defaults=True):
    format: Literal[1]
    key: dict[str, str]
    earlier: list[Earlier] = []  # oldest first


class Keyring:
    """It follows its file, so a rotation needs no restart."""

    def __init__(self, project: Path, auth: Auth) -> None:
        self._project, self._is_own = project, not auth.key_file
        self.path = project / expanded(auth.key_file or ".tercet/signing-key.json")
        self._text: bytes | None = None

    def open(self, *, make: bool) -> "Keyring":
        if make and self._is_own:
            private_folder(self._project)
            if not self.path.exists():
                self.create()
        if not self.path.exists():
            advice = "Run this where the issuer's key is, or set TERCET_TOKEN to a token from there."
            if make:  # replicas that each made one would refuse each other's tokens
                advice = "Make it with `tercet rotate`, and give every issuer the same file."
            raise error("INVALID_PROJECT", f"There is no signing key in {self.path}", "auth", None, advice)
        self.reload()
        return self

    def reload(self) -> None:
        try:
            if (text := self.path.read_bytes()) != self._text:
                file = msgspec.json.decode(text, type=KeyFile)
                earlier = [(each, Signer(each.key)) for each in file.earlier]
                self._newest, self._earlier, self._file, self._text = Signer(file.key), earlier, file, text
        except (OSError, ValueError, KeyError, JOSEError, msgspec.DecodeError) as cause:
            # The cause's own words may quote the key.
            why = cause.strerror if isinstance(cause, OSError) else "damaged, or from a newer Tercet"
            advice = (
                "Restore it, or delete it to get a new key. Tokens made with the old key then stop working."
            )
            detail = f"The signing key in {self.path} can't be read: {why}"
            raise error("INVALID_PROJECT", detail, self.path.name, None, advice) from None

    def signer(self) -> Signer:
        self._follow()
        now = time.time()
        return next((signer for each, signer in self._earlier if now < each.signs_until), self._newest)

    def public_keys(self) -> list[Jwk]:
        self._follow()
        now = time.time()
        earlier = (signer for each, signer in self._earlier if now < each.good_until)
        return [signer.public_key for signer in (self._newest, *earlier)]

    def create(self) -> None:
        with self._locked():
            if not self.path.exists():  # another process may have won the lock first
                write_durably(self.path, msgspec.json.encode(KeyFile(1, dict(new_key()))))

    def rotate(self, after: float, overlap: float) -> KeyFile:
        """A new key signs in `after` seconds. The others stay good for at most `overlap` from then."""
        with self._locked():
            self.reload()
            now = time.time()
            start, end = now + after, now + after + overlap
            earlier = [
                Earlier(each.key, min(each.signs_until, start), min(each.good_until, end))
                for each in (*self._file.earlier, Earlier(self._file.key, start, end))
                if now < each.good_until or each.key is self._file.key
            ]
            write_durably(self.path, msgspec.json.encode(file := KeyFile(1, dict(new_key()), earlier)))
        return file

    def _follow(self) -> None:
        with contextlib.suppress(TercetError):  # a file that is being replaced must not stop a server
            self.reload()

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            with self.path.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
        except OSError as cause:
            advice = "Work on a copy that you can write, and then give that to every issuer."
            detail = f"Can't write {self.path}: {cause.strerror}"
            raise error("INVALID_PROJECT", detail, "auth.key_file", None, advice) from None


def local_keyring(project: Path, auth: Auth) -> Keyring:
    """For a command. It makes no key if the issuer is elsewhere."""
    return Keyring(project, auth).open(make=not auth.issuer)


def local_signer(project: Path) -> Signer:
    """With the default settings."""
    return local_keyring(project, Auth()).signer()
