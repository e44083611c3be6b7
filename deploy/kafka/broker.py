"""Runs a single-node Apache Kafka (KRaft) in the foreground, from the jars that pom.xml names.

It needs Java 17, Maven and Python's standard library. It is for development and tests.
"""

import argparse
import base64
import os
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

HERE = Path(__file__).resolve().parent
JARS = HERE / "target" / "jars"
PROPERTIES = """
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:{controller_port}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port}
log.dirs={logs}
offsets.topic.replication.factor=1
offsets.topic.num.partitions=4
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=4
group.initial.rebalance.delay.ms=0
message.max.bytes=20971520
"""


def resolve_jars() -> None:
    pom, done = HERE / "pom.xml", JARS / "pom.xml"
    if done.exists() and done.read_bytes() == pom.read_bytes():
        return
    shutil.rmtree(JARS, ignore_errors=True)
    print("Fetching Apache Kafka with Maven.", file=sys.stderr)
    goal = ["dependency:copy-dependencies", f"-DoutputDirectory={JARS}"]
    subprocess.run(["mvn", "--quiet", "--batch-mode", "--file", pom, *goal], check=True)
    shutil.copyfile(pom, done)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--controller-port", type=int, help="by default the port plus one")
    parser.add_argument("--data", type=Path, default=HERE / "target" / "data")
    parser.add_argument("--set", action="append", default=[], metavar="PROPERTY=VALUE")
    parser.add_argument("--scram", metavar="NAME:PASSWORD", help="add a SCRAM-SHA-512 user")
    parser.add_argument("--cluster-id", help="to join several into one cluster, with --set")
    parser.add_argument("--fetch", action="store_true", help="only fetch the jars")
    options = parser.parse_args()
    if missing := [program for program in ("java", "mvn") if not shutil.which(program)]:
        sys.exit(f"Kafka needs Java 17 and Maven, and {' and '.join(missing)} is not on the PATH.")
    resolve_jars()
    if options.fetch:
        return

    data = options.data.resolve()
    data.mkdir(parents=True, exist_ok=True)
    properties = data / "server.properties"
    controller_port = options.controller_port or options.port + 1
    text = PROPERTIES.format(port=options.port, controller_port=controller_port, logs=data / "logs")
    properties.write_text(text + "\n".join(options.set))

    java = ["java", "-Xmx768m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
    # Several on one machine start far sooner without Java's second compiler.
    java += ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"] if options.cluster_id else []
    java += ["-cp", str(JARS / "*")]
    if not (data / "logs" / "meta.properties").exists():
        fresh = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        cluster_id = options.cluster_id or fresh
        arguments = ["format", f"--cluster-id={cluster_id}", f"--config={properties}"]
        if options.scram:
            name, password = options.scram.split(":", 1)
            arguments.append(f"--add-scram=SCRAM-SHA-512=[name={name},password={password}]")
        subprocess.run([*java, "kafka.tools.StorageTool", *arguments], check=True)
    print(f"Starting Kafka on 127.0.0.1:{options.port}, with its data in {data}.", flush=True)
    os.execvp("java", [*java, "kafka.Kafka", str(properties)])


if __name__ == "__main__":
    main()
