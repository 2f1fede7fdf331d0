"""The `cli` section of a manifest."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from msgspec import Meta, field, structs

from tercet.errors import TercetError, error, nearest
from tercet.expressions.expression import Expression
from tercet.expressions.template import Template
from tercet.settings import GIB, KIB, MIB, Count
from tercet.shapes import Shape
from tercet.tools.confidential import Audience, check_audience, secret_names

VARIABLES = frozenset(
    {"input", "input_file", "output_file", "token_file", "tools_dir", "roots", "idempotency_key"}
)
ENV_VARIABLES = VARIABLES | {"secrets"}
_FIXED = frozenset({"tools_dir", "roots"})  # the same for every step

Outcome = Literal["ok", "invalid", "timeout", "internal"]
Size = Count | str
_OUTCOMES: dict[str, Outcome] = {"0": "ok", "1": "invalid", "3": "timeout"}
_UNITS = {"": 1, "k": KIB, "m": MIB, "g": GIB, "t": KIB * GIB}
_BEYOND = {
    "wasi": dict.fromkeys(("network", "devices", "packages"), "Remove it, or run a native program."),
    "container": {"packages": "Put them in the image."},
}


def _refuse(key: str, reason: str, value: Any, advice: str) -> TercetError:
    return error("INVALID_PROJECT", f"'cli.{key}' {reason}", f"cli.{key}", value, advice)


class CliLimits(Shape, frozen=True):
    memory: Size = GIB
    processes: Count = 256
    disk: Size = GIB
    stdout: Size = 8 * MIB
    log: Size = 64 * MIB

    def amounts(self) -> dict[str, int]:
        """Each limit as a number: of bytes, or of processes."""
        found = {}
        for name, value in structs.asdict(self).items():
            size = re.fullmatch(r"(\d{1,16}(?:\.\d+)?) *(?:([kmgt])i?)?b?", str(value).strip().lower())
            amount = int(float(size[1]) * _UNITS[size[2] or ""]) if size else 0
            if not 0 < amount <= 2**53:
                raise _refuse(f"limits.{name}", "is not a size", value, "Give bytes, or a size like 512MiB.")
            found[name] = amount
        return found


class Cli(Shape, frozen=True):
    command: Annotated[
        list[Any],
        Meta(min_length=1, description="Give a list, as in [grep, -c, word]: no shell reads a command."),
    ]
    stdin: Any = None
    stdout: Literal["json", "jsonl", "lines", "text"] = "json"
    exit_codes: dict[Any, Outcome] = {}
    files: dict[str, str] = {}
    env: dict[str, Any] = {}
    network: bool = False
    roots: Annotated[
        dict[str, Literal["read", "write"]], Meta(description="Give each root's access, as in {data: read}.")
    ] = {}
    mounts: list[str] = []
    devices: list[str] = []
    limits: CliLimits = field(default_factory=CliLimits)
    sandbox: Literal["bubblewrap", "landlock", "seatbelt", "wasi", "container", "none"] | None = None
    image: str | None = None
    audience: Audience | None = None
    packages: Annotated[
        list[str], Meta(description='Give a list of conda-forge packages, as in [jq, "python 3.12.*"].')
    ] = []
    healthcheck: Annotated[list[Any], Meta(description="Give a list, as in [ruff, --version].")] = []

    def __post_init__(self) -> None:
        # YAML gives integer keys, and JSON strings.
        structs.force_setattr(self, "exit_codes", {str(code): to for code, to in self.exit_codes.items()})

    def check(self) -> None:
        """Raise a TercetError, naming a field under `cli`, for what the types alone don't catch."""
        self._check_words()
        self._check_expressions()
        self._check_paths()
        self._check_token()
        self._check_sandbox()
        self._check_packages()
        self._check_healthcheck()
        self.secrets()
        for code in self.exit_codes:
            if code not in map(str, range(256)):
                raise _refuse("exit_codes", "has a key that is no exit code", code, "Use 0 to 255.")
        least = 64 if self.sandbox == "wasi" else 16  # wasmtime's own counts
        if self.limits.amounts()["memory"] < least * MIB:
            advice = f"Give at least {least}MiB. A bare number counts bytes."
            raise _refuse("limits.memory", "is too small to start a program", self.limits.memory, advice)

    def _check_words(self) -> None:
        if not (isinstance(self.command[0], str) and self.command[0]):
            raise _refuse("command[0]", "is no program's name", self.command[0], "Put the name in quotes.")
        if re.match(r"[^\s/{]+\s+(-|[^/]*$)|(python3?|sh|bash|node)\s", self.command[0]):
            advice = "Give the program and each argument an item of its own, as in [wc, -l]."
            raise _refuse("command[0]", "holds more than a program's name", self.command[0], advice)
        words = {f"command[{at}]": word for at, word in enumerate(self.command)}
        for name, value in self.env.items():
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
                raise _refuse("env", "has a key that is no variable", name, "Use letters, digits and '_'.")
            words[f"env.{name}"] = value
        for key, word in words.items():
            if isinstance(word, float | dict | list):  # YAML would turn 1.10 into 1.1
                raise _refuse(key, "is not text", word, "Put it in quotes.")
            if "\0" in str(word):
                raise _refuse(key, "has a NUL character", word, "Remove it.")

    def _check_expressions(self) -> None:
        try:
            Template(self.command[0], frozenset({"tools_dir"}), "cli.command[0]")
        except TercetError:
            advice = "Name one program. Its only expression may be ${{ tools_dir }}."
            raise _refuse("command[0]", "must be a fixed program", self.command[0], advice) from None
        try:
            expressions = self.expressions()
        except TercetError as cause:
            raise cause.recoded("INVALID_PROJECT") from None
        for expression in expressions:
            for variable, *keys in expression.paths:
                if variable == "roots" and keys and keys[0] not in self.roots:
                    advice = f"Add it to 'cli.roots'. {nearest(str(keys[0]), self.roots)}"
                    raise _refuse("roots", f"lacks '{keys[0]}', which is used", expression.source, advice)

    def _check_paths(self) -> None:
        for name, pattern in self.files.items():
            path = PurePosixPath(pattern)
            if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in pattern:
                advice = "Give a path in the working folder, such as chart.png or out/*.csv."
                raise _refuse(f"files.{name}", "is not inside the working folder", pattern, advice)
            if "${{" in pattern:
                raise _refuse(f"files.{name}", "can't hold an expression", pattern, "Use a name or a glob.")
        for at, mount in enumerate(self.mounts):
            if not mount or "\0" in mount:
                raise _refuse(f"mounts[{at}]", "is not a path", mount, "Name a file or a folder.")
        for at, device in enumerate(self.devices):
            if not re.fullmatch(r"/dev/[^\0]+", device) or ".." in device:
                raise _refuse(f"devices[{at}]", "is not under /dev", device, "Give a path like /dev/dri.")

    def _check_token(self) -> None:
        check_audience(self.audience, "cli.audience")
        used = any(path[0] == "token_file" for each in self.expressions() for path in each.paths)
        if used and not self.audience:
            raise _refuse(
                "audience", "is missing, and token_file needs it", None, "Name the service to call."
            )
        if self.audience and not used:
            advice = "Pass ${{ token_file }} to the command, in `command` or `env`."
            raise _refuse("audience", "gives a token that the command can't find", self.audience, advice)

    def _check_sandbox(self) -> None:
        for key, advice in _BEYOND.get(self.sandbox or "", {}).items():
            if value := getattr(self, key):
                raise _refuse(key, f"can't be had with `sandbox: {self.sandbox}`", value, advice)
        if self.sandbox == "container" and not re.fullmatch(r"\w[\w./:@-]*", self.image or "", re.ASCII):
            raise _refuse("image", "must name the container's image", self.image, "Give one like debian:12.")
        if self.image is not None and self.sandbox != "container":
            raise _refuse("image", "is only for containers", self.image, "Add `sandbox: container`.")

    def _check_packages(self) -> None:
        for at, package in enumerate(self.packages):
            if not re.fullmatch(r"\w[\w.+-]*(?:[ =<>!~][\w .*,|=<>!~+]*)?", package.strip(), re.ASCII):
                advice = 'Give a name on conda-forge, with a version if need be: "jq >=1.7".'
                raise _refuse(f"packages[{at}]", "is not a package", package, advice)

    def _check_healthcheck(self) -> None:
        if not self.healthcheck:
            return
        try:
            Template(self.healthcheck, _FIXED, "cli.command")
            self.as_healthcheck().check()
        except TercetError as cause:
            detail = cause.problem.detail.replace("cli.command", "cli.healthcheck")
            advice = "Give a program and its arguments, as text. They may use tools_dir and roots."
            raise error("INVALID_PROJECT", detail, "cli.healthcheck", self.healthcheck, advice) from None

    def as_healthcheck(self) -> "Cli":
        """The check, as a command in the same sandbox. It has no step, so none of `env` that needs one."""
        env = {
            name: value
            for name, value in self.env.items()
            if all(
                path[0] in _FIXED
                for expression in Template(value, ENV_VARIABLES, "cli.env").expressions
                for path in expression.paths
            )
        }
        return structs.replace(
            self, command=self.healthcheck, healthcheck=[], env=env, stdin=None, exit_codes={}, audience=None
        )

    def expressions(self) -> list[Expression]:
        plain = Template({"command": self.command, "stdin": self.stdin}, VARIABLES, "cli")
        return plain.expressions + Template(self.env, ENV_VARIABLES, "cli.env").expressions

    def secrets(self) -> tuple[str, ...]:
        return tuple(secret_names(self.env, ENV_VARIABLES, "cli.env"))

    def outcome(self, exit_code: int) -> Outcome:
        return self.exit_codes.get(str(exit_code)) or _OUTCOMES.get(str(exit_code), "internal")

    @property
    def scopes(self) -> list[str]:
        """What a caller needs besides the tool's own scope."""
        return [f"root:{name}" for name in self.roots]

    @property
    def safe(self) -> bool:
        """Whether the sandbox leaves the command no way to act on the world."""
        return not (self.network or self.devices or self.sandbox == "none" or "write" in self.roots.values())

    @property
    def reads_outside(self) -> bool:
        """Whether the same input may give another output tomorrow."""
        return not self.safe or bool(self.roots or self.mounts)
