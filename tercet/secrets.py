"""Where `${{ secrets.NAME }}` gets its value."""

import os
from pathlib import Path

from tercet.errors import Failure, error
from tercet.paths import expanded
from tercet.redaction.forms import SHORTEST
from tercet.redaction.redactor import LONGEST
from tercet.settings import Settings
from tercet.trees import PRIVATE


def secrets_folder(project: Path, settings: Settings) -> Path:
    return project / expanded(settings.secrets.folder)


class SecretSource:
    def __init__(self, project: Path, settings: Settings) -> None:
        """Raises INVALID_PROJECT if a root would let callers read the secrets."""
        self._folder, self._written = secrets_folder(project, settings), settings.secrets.folder
        _check_roots(project, settings)

    def get(self, name: str) -> str:
        """As it is now. Raises a Failure that names it."""
        try:
            with (self._folder / name).open("rb") as file:
                data = file.read(LONGEST + 1)
        except FileNotFoundError:
            data = os.fsencode(os.environ.get(name, ""))
        except OSError as cause:
            raise _unusable(name, f"can't be read: {cause.strerror}") from None
        if len(data) > LONGEST:
            raise _unusable(name, f"is longer than {LONGEST:,} bytes")
        try:
            value = data.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            value = "\0"
        if "\0" in value:
            raise _unusable(name, "is not text in UTF-8")
        if not value.strip():
            cure = f"Set it in the executor's environment, or write it to {self._written}/{name}"
            raise _unusable(name, f"is missing or empty. {cure}")
        if len(value.strip()) < SHORTEST:
            raise _unusable(name, f"has fewer than {SHORTEST} characters, too few to redact")
        return value


def _check_roots(project: Path, settings: Settings) -> None:
    auth = settings.auth
    private = {"secrets.folder": settings.secrets.folder, "auth.key_file": auth.key_file}
    private |= {f"auth.logins.{agent}.secret_file": login.secret_file for agent, login in auth.logins.items()}
    for name, path in settings.roots.items():
        root = (project / expanded(path)).resolve()
        for field, written in private.items():
            real = written and (project / expanded(written)).resolve()
            if real and real.is_relative_to(root) and PRIVATE not in real.relative_to(root).parts:
                detail = f"{field} lies in the root '{name}', which callers can read"
                raise error("INVALID_PROJECT", detail, field, written, "Move it out.")


def _unusable(name: str, reason: str) -> Failure:
    return Failure("unreachable", f"The secret '{name}' {reason}", may_have_acted=False)
