"""The stateful stages: plain Python that imports no Kafka library."""
