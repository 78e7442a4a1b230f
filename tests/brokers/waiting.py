import asyncio
import time


async def until(condition, seconds=30, every=0.01):
    """Waits until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        await asyncio.sleep(every)
    return value
