"""Child processes that cannot outlive their parent, even if it is killed."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO


@asynccontextmanager
async def child(
    module: str, *arguments: str, output: IO[bytes] | None = None
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Runs a module, which must call `end_with_parent`, for the length of the block."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", module, *arguments),
        stdin=asyncio.subprocess.PIPE,
        stdout=output,
        stderr=output,
        # Out of Ctrl-C's reach, so that it lasts until the parent has finished with it.
        start_new_session=True,
    )
    try:
        yield process
    finally:
        assert process.stdin is not None
        process.stdin.close()
        await process.wait()


def end_with_parent() -> None:
    """The system closes our standard input when the parent ends, however it ends."""

    def wait() -> None:
        while os.read(0, 1024):
            pass
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=wait, daemon=True).start()
