"""Hands a request straight to its route. FastAPI's own layers, which cost a tenth of a submit, get the rest."""

from collections.abc import Awaitable, Sequence

from starlette.types import ASGIApp, Receive, Scope, Send

from tercet_agents.rest.routes import Mounted


class Direct:
    def __init__(self, routes: Sequence[Mounted], otherwise: ASGIApp) -> None:
        self._otherwise = otherwise
        self._fixed = {(each.route.method, each.path): each for each in routes if not each.param_convertors}
        self._patterns = [each for each in routes if each.param_convertors]

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        method, path = scope.get("method"), scope.get("path", "")
        if mounted := self._fixed.get((method, path)):  # type: ignore[arg-type]
            return mounted.app(scope, receive, send)
        for mounted in self._patterns:
            if mounted.route.method == method and (found := mounted.path_regex.match(path)):
                scope["path_params"] = found.groupdict()
                return mounted.app(scope, receive, send)
        return self._otherwise(scope, receive, send)
