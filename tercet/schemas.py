"""JSON Schema 2020-12: validation, defaults, aliases, and the strings that stand for files."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple, NoReturn
from urllib.parse import unquote

import jsonschema_rs

from tercet.errors import FieldError, Problem, TercetError, error, excerpt, nearest
from tercet.spellings import KEYWORD, Spellings
from tercet.values import as_text, decode, encode, field_name

Path = tuple[str | int, ...]
Visit = Callable[[Any, list[dict[str, Any]], Path], Any]
MAX_ERRORS = 10


class FileField(NamedTuple):
    path: Path
    kind: str  # "file" or "directory"
    value: str


def _no_fetching(uri: str) -> NoReturn:
    raise ValueError("a schema can only refer to parts of itself")


class Schema:
    """With no document, it accepts anything."""

    def __init__(self, document: dict[str, Any] | None, field: str = "schema") -> None:
        self.document = document or {}
        text = encode(self.document)
        self._has_defaults = b'"default"' in text
        self.names_files = b'"format":"file"' in text or b'"format":"directory"' in text
        try:
            self._validator = jsonschema_rs.Draft202012Validator(self.document, retriever=_no_fetching)
        except jsonschema_rs.ValidationError as cause:
            field = field_name([field, *cause.instance_path])
            reason, advice = cause.message, "Write it as JSON Schema 2020-12."
            if cause.instance_path[-1:] == ["type"] and isinstance(kind := cause.instance, str):
                reason, advice = f"There is no type '{excerpt(kind)}'", nearest(kind, [*_TYPES, "null"])
                if kind in ("file", "directory"):
                    advice = f"Write it as {{type: string, format: {kind}}}."
            raise error("INVALID_PROJECT", f"'{field}': {reason}", field, None, advice) from None
        self._property = cache(self._describe)
        self._spellings = Spellings(self.document, field) if KEYWORD.encode() in text else None

    def accept(self, value: Any, field: str = "input") -> Any:
        """The value with its defaults filled in and its aliases resolved. Raises INVALID_INPUT."""
        if not self.document:
            return value
        value = self.with_defaults(value)
        if found := self.errors(value, field):
            detail = f"'{found[0].field}' is not valid. {found[0].suggestion}"
            raise TercetError(Problem.of("INVALID_INPUT", detail, *found))
        return value

    def with_defaults(self, value: Any) -> Any:
        """The value as a tool gets it, aliases resolved too, whether it is valid or not."""
        if self._has_defaults:
            value = self._walk(value, [self.document], (), _fill, _SURE)
        if self._spellings:
            value = self._walk(value, [self.document], (), self._unalias, _SURE)
            value = self._walk(value, [self.document], (), self._unalias_in_branches, _POSSIBLE)
        return value

    def errors(
        self, value: Any, field: str, unknown: Callable[[Path], bool] | None = None
    ) -> list[FieldError]:
        """What is wrong with the value, leaving out the places that are still `unknown`."""
        if self._validator.is_valid(value):
            return []
        found: list[FieldError] = []
        for cause in self._validator.iter_errors(value):
            if not (unknown and cause.kind.name not in _KEY_ERRORS and unknown(tuple(cause.instance_path))):
                found += self._explain(cause, field)
            if len(found) >= MAX_ERRORS:
                break
        return found[:MAX_ERRORS]

    def files(self, value: Any) -> list[FileField]:
        """The strings in the value that the schema marks as `format: file` or `directory`."""
        found: list[FileField] = []
        self.replace_files(value, found.append)
        return found

    def replace_files(self, value: Any, replace: Callable[[FileField], Any]) -> Any:
        """A copy of the value, with each such string replaced."""

        def visit(node: Any, schemas: list[dict[str, Any]], path: Path) -> Any:
            kinds = {str(schema.get("format")) for schema in schemas} & {"file", "directory"}
            if not (isinstance(node, str) and kinds):
                return node
            return replace(FileField(path, kinds.pop() if len(kinds) == 1 else "any", node))

        return self._walk(value, [self.document], (), visit, _POSSIBLE) if self.names_files else value

    def from_text(self, key: str, text: str) -> Any:
        """What typed text means as the property `key`: itself if a string is allowed, else JSON."""
        schemas, types, choices = self._property(key)
        for choice in (text, *choices) if choices else ():
            if choice in choices and isinstance(choice, str) and choice.casefold() == text.casefold():
                return choice
        if self._spellings and (meant := self._unalias_in_branches(text, schemas, ())) is not text:
            return meant
        if "string" in types:
            return text
        try:
            return decode(text.lower() if "boolean" in types else text, key)
        except TercetError:
            return text  # validation then says what was expected

    def typed_as(self, key: str) -> str | None:
        """A regular expression for the text that can stand for a property; None if any can."""
        schemas, types, choices = self._property(key)
        if choices and not any(map(_takes_free_text, schemas)):
            aliases = [
                alias for schema in schemas for some in schema.get(KEYWORD, {}).values() for alias in some
            ]
            return "|".join(map(re.escape, sorted(map(as_text, [*choices, *aliases]), key=len, reverse=True)))
        return r"-?\d[\d.]*" if types and types <= {"integer", "number"} else None

    def _describe(self, key: str) -> tuple[list[dict[str, Any]], set[str], list[Any]]:
        """A property's schemas, its types, and the values that it may take."""
        schemas = self._expand(_children(self._expand([self.document], _POSSIBLE), key), _POSSIBLE)
        types = {kind for schema in schemas for kind in _listed(schema.get("type"))}
        return schemas, types, [choice for schema in schemas for choice in schema.get("enum", ())]

    def _unalias(self, node: Any, schemas: list[dict[str, Any]], path: Path) -> Any:
        return self._spellings.resolve(node, schemas) if self._spellings and isinstance(node, str) else node

    def _unalias_in_branches(self, node: Any, schemas: list[dict[str, Any]], path: Path) -> Any:
        """Where another branch takes free text, the text may be meant as it stands."""
        return node if any(map(_takes_free_text, schemas)) else self._unalias(node, schemas, path)

    def _expand(self, schemas: list[Any], branches: tuple[str, ...]) -> list[dict[str, Any]]:
        """The schemas, with those that they refer to or branch into."""
        found: dict[int, dict[str, Any]] = {}
        while schemas:
            schema, *schemas = schemas
            if isinstance(schema, dict) and id(schema) not in found:
                found[id(schema)] = schema
                schemas += [self._resolve(schema.get("$ref"))]
                schemas += [branch for key in branches for branch in _listed(schema.get(key))]
        return list(found.values())

    def _resolve(self, reference: str | None) -> Any:
        if not reference or not (reference == "#" or reference.startswith("#/")):
            return None
        node: Any = self.document
        for part in unquote(reference).split("/")[1:]:
            part = part.replace("~1", "/").replace("~0", "~")
            node = node[int(part)] if isinstance(node, list) else node.get(part, {})
        return node

    def _walk(
        self, node: Any, schemas: list[Any], path: Path, visit: Visit, branches: tuple[str, ...]
    ) -> Any:
        if not (schemas := self._expand(schemas, branches)):
            return node
        node = visit(node, schemas, path)

        def descend(key: str | int, child: Any) -> Any:
            return self._walk(child, _children(schemas, key), (*path, key), visit, branches)

        if isinstance(node, dict):
            return {key: descend(key, child) for key, child in node.items()}
        if isinstance(node, list):
            return [descend(index, child) for index, child in enumerate(node)]
        return node

    def _explain(self, cause: jsonschema_rs.ValidationError, field: str) -> Iterator[FieldError]:
        path, kind, facts = [field, *cause.instance_path], cause.kind.name, cause.kind.as_dict()
        value: Any = cause.instance
        if kind == "required":
            yield FieldError(field_name([*path, facts["property"]]), None, f"Add '{facts['property']}'.")
        elif kind == "additionalProperties":
            schemas = self._expand([self.document], _POSSIBLE)
            for part in cause.instance_path:
                schemas = self._expand(_children(schemas, part), _POSSIBLE)
            known = [name for schema in schemas for name in schema.get("properties", ())]
            for key in facts["unexpected"]:
                advice = f"There is no such key. {nearest(key, known)}"
                yield FieldError(field_name([*path, key]), excerpt(value[key]), advice)
        elif kind == "enum":
            advice = nearest(as_text(value), map(as_text, facts["options"]))
            yield FieldError(field_name(path), excerpt(value), advice)
        elif kind == "type":
            wanted = " or ".join(_TYPES.get(name, name) for name in facts["types"])
            yield FieldError(field_name(path), excerpt(value), f"Give {wanted}.")
        else:
            advice = f"Mend this: {excerpt(cause.message)}."
            yield FieldError(field_name(path), excerpt(value), advice)


_SURE = ("allOf",)
_POSSIBLE = ("allOf", "anyOf", "oneOf", "then", "else")
_TYPES = {
    "string": "a string",
    "integer": "an integer",
    "number": "a number",
    "boolean": "true or false",
    "array": 'a list, in JSON such as [1, 2] or ["a", "b"]',
    "object": 'an object, in JSON such as {"a": 1}',
}
_KEY_ERRORS = ("required", "additionalProperties")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _takes_free_text(schema: dict[str, Any]) -> bool:
    return "string" in _listed(schema.get("type")) and not schema.keys() & {
        "enum",
        "const",
        "$ref",
        *_POSSIBLE,
    }


def _children(schemas: list[dict[str, Any]], key: str | int) -> list[Any]:
    """The schemas that apply to one member of an object or array."""
    found: list[Any] = []
    for schema in schemas:
        if isinstance(key, int):
            prefix = schema.get("prefixItems", ())
            found.append(prefix[key] if key < len(prefix) else schema.get("items"))
            continue
        named = [
            child for pattern, child in schema.get("patternProperties", {}).items() if re.search(pattern, key)
        ]
        named += _listed(schema.get("properties", {}).get(key))
        found += named or [schema.get("additionalProperties")]
    return found


def _fill(node: Any, schemas: list[dict[str, Any]], path: Path) -> Any:
    if not isinstance(node, dict):
        return node
    defaults = {
        key: child["default"]
        for schema in schemas
        for key, child in schema.get("properties", {}).items()
        if key not in node and isinstance(child, dict) and "default" in child
    }
    return node | defaults
