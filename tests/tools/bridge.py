#!/usr/bin/env python3
"""Pass connections on, to carry TCP across the seal of real_agent.py.

bridge.py FROM TO        each a loopback port, or the path of a Unix socket
"""

import asyncio
import sys
from contextlib import closing, suppress


async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while chunk := await reader.read(2**16):
            writer.write(chunk)
            await writer.drain()


async def bridge(near: str, far: str) -> asyncio.Server:
    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, asyncio.CancelledError):
            if far.isdigit():
                back, onward = await asyncio.open_connection("127.0.0.1", int(far))
            else:
                back, onward = await asyncio.open_unix_connection(far)
            await asyncio.gather(copy(reader, onward), copy(back, writer))

    if near.isdigit():
        return await asyncio.start_server(join, "127.0.0.1", int(near))
    return await asyncio.start_unix_server(join, near)


async def main() -> None:
    await (await bridge(*sys.argv[1:])).serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
