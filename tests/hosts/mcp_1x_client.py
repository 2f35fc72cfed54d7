"""Run by the 1.x SDK's own Python: gets a deleted file back, and prints what it saw."""

import asyncio
import json
import os
import sys

from mcp import ClientSession, StdioServerParameters, types
from mcp.client.stdio import stdio_client


async def main(command, *arguments):
    questions = []
    notified = asyncio.Event()

    async def agree(context, question):
        questions.append(question.message)
        return types.ElicitResult(action="accept", content={"approve": True})

    async def hear(message):
        if isinstance(getattr(message, "root", None), types.ResourceUpdatedNotification):
            notified.set()

    server = StdioServerParameters(command=command, args=list(arguments), env=dict(os.environ))
    async with (
        stdio_client(server) as streams,
        ClientSession(*streams, elicitation_callback=agree, message_handler=hear) as session,
    ):
        opened = await session.initialize()
        saved = (await session.call_tool("time_machine_snapshot")).structuredContent["id"]
        await session.subscribe_resource("tm://timeline")
        os.remove("cart.py")
        await asyncio.wait_for(notified.wait(), 60)
        # This client fails on a notification that arrives while it closes.
        await session.unsubscribe_resource("tm://timeline")
        read = await session.read_resource(f"tm://snapshots/{saved}/files/cart.py")
        wanted = {"snapshot_id": saved, "dry_run": False}
        plan = (await session.call_tool("time_machine_restore", wanted)).structuredContent
    seen = [opened.protocolVersion, read.contents[0].text, len(questions), plan["applied"]]
    print(json.dumps(seen))


asyncio.run(main(*sys.argv[1:]))
