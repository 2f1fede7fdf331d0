"""The store that the settings name."""

from pathlib import Path

from tercet.paths import expanded
from tercet.settings import Settings
from tercet_adapters.stores.folder import FolderStore
from tercet_adapters.stores.store import Store
from tercet_app.extras import require_extra


def store_for(project: Path, settings: Settings) -> Store:
    if not settings.store.startswith("s3://"):
        return FolderStore(project / expanded(settings.store))
    require_extra("s3", "obstore", "store")
    from tercet_adapters.stores.s3 import S3Store

    return S3Store(settings.store, settings.limits)
