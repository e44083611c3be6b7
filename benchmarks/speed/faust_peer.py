"""One bare Faust agent that passes messages on: `python -m … ADDRESS PREFIX FOLDER`."""

import sys

import faust

address, prefix, folder = sys.argv[1:]
app = faust.App(
    f"{prefix}agent",
    broker=f"kafka://{address}",
    datadir=folder,
    value_serializer="raw",
    web_enabled=False,
    topic_allow_declare=False,
    topic_disable_leader=True,
)
out = app.topic(f"{prefix}page-views.enriched")


@app.agent(app.topic(f"{prefix}page-views"))
async def forward(stream):
    async for value in stream:
        await out.send(value=value)


faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()
