"""Large values go to the store, and a short reference stands in their place."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from msgspec import json

from tercet.files import Blobs
from tercet.flow.news import AnyNews, News
from tercet.values import encode

_MARK = "@"  # no JSON text begins with it
_decode_news = json.Decoder(AnyNews).decode

Spill = Callable[[str, list[bytes]], Awaitable[list[str]]]  # `spill`, on an engine's store


async def spill(blobs: Blobs, task_id: str, texts: list[bytes]) -> list[str]:
    """Store the texts together, and give a reference to each."""
    name = await blobs.put_value(task_id, b"".join(texts))
    references, start = [], 0
    for text in texts:
        references.append(f"{_MARK}{name} {start} {start + len(text)}")
        start += len(text)
    return references


async def restore(blobs: Blobs, task_id: str, texts: Mapping[str, str]) -> Mapping[str, str]:
    """The same texts, with every reference replaced by what it stands for."""
    wanted: dict[str, list[tuple[str, int, int]]] = {}
    for key, text in texts.items():
        if text.startswith(_MARK):
            name, start, stop = text[1:].split()
            wanted.setdefault(name, []).append((key, int(start), int(stop)))
    if not wanted:
        return texts
    restored = dict(texts)
    for name, parts in wanted.items():
        data = await blobs.get_value(task_id, name)
        restored.update((key, data[start:stop].decode()) for key, start, stop in parts)
    return restored


async def pack_news(spill: Spill, task_id: str, news: News, longest: int) -> str:
    """For a task's inbox: its text, or a reference if that has more than `longest` bytes."""
    text = encode(news)
    return (await spill(task_id, [text]))[0] if len(text) > longest else text.decode()


async def unpack_news(blobs: Blobs, task_id: str, texts: Sequence[str]) -> list[News]:
    restored = await restore(blobs, task_id, {str(at): text for at, text in enumerate(texts)})
    return [_decode_news(text) for text in restored.values()]
