"""What one process is to do."""

from dataclasses import dataclass
from pathlib import Path

from tercet.services import SERVICES
from tercet.settings import Settings


@dataclass(frozen=True)
class Role:
    folder: Path
    settings: Settings
    redis_url: str
    agents: frozenset[str] = frozenset(SERVICES)
    tools: tuple[str, ...] = ("*",)
    workers: int = 1

    @property
    def serves_mcp(self) -> bool:
        return "mcp" in self.agents or self.agents >= set(SERVICES)

    @property
    def needs_broker(self) -> bool:
        return self.agents != {"mcp"}

    @property
    def serves_issuer(self) -> bool:
        """It is named, or all the agents are served and no issuer is configured."""
        return "issuer" in self.agents or (self.agents >= set(SERVICES) and not self.settings.auth.issuer)
