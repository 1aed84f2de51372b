"""Types some of the fixed commands at a person's pace. Its order is one argument, in JSON.

It types into the program that the order names, or else into the first shell that connects.
"""

import asyncio
import json
import random
import sys
from subprocess import DEVNULL, PIPE
from types import SimpleNamespace

from tests.lab.actors.answerer import listen
from tests.lab.actors.commands import COMMANDS


async def type_commands(order, writer):
    pauses = [random.lognormvariate(0, 0.8) for _ in range(order.count + 1)]
    scale = order.pace * len(pauses) / sum(pauses)
    commands = [*random.choices(COMMANDS, k=order.count), "exit"]
    for pause, command in zip(pauses, commands, strict=True):
        if order.keystrokes:
            gaps = [order.keystrokes * random.lognormvariate(0, 0.6) for _ in command]
            await asyncio.sleep(max(pause * scale - sum(gaps), order.keystrokes))
            for key, gap in zip(command, gaps, strict=True):
                writer.write(key.encode())
                await asyncio.sleep(gap)
            writer.write(b"\r")
        else:
            await asyncio.sleep(pause * scale)
            writer.write(f"{command}\n".encode())


async def show(reader):
    while output := await reader.read(65536):
        sys.stdout.buffer.write(output)
        sys.stdout.flush()


async def main(order):
    random.seed(order.seed)
    if order.into:
        program = await asyncio.create_subprocess_exec(*order.into, stdin=PIPE, stdout=DEVNULL)
        await type_commands(order, program.stdin)
        sys.exit(await program.wait())
    shells = asyncio.Queue()
    server = await listen(lambda *shell: shells.put_nowait(shell), order)
    reader, writer = await shells.get()
    server.close()
    showing = asyncio.create_task(show(reader))
    await type_commands(order, writer)
    await asyncio.wait([showing], timeout=1)
    writer.close()
    await writer.wait_closed()


if __name__ == "__main__":
    asyncio.run(main(SimpleNamespace(**json.loads(sys.argv[1]))))
