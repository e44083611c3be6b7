"""One bare Faust agent that passes messages on: `python -m … ADDRESS FROM TO FOLDER`."""

import sys

import faust

address, source, target, folder = sys.argv[1:]
app = faust.App(
    "bare",
    broker=f"kafka://{address}",
    datadir=folder,
    value_serializer="raw",
    web_enabled=False,
    topic_allow_declare=False,
    topic_disable_leader=True,
)
out = app.topic(target)


@app.agent(app.topic(source))
async def forward(stream):
    async for value in stream:
        await out.send(value=value)


faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()
