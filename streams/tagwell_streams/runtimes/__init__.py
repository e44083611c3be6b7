"""The two runtimes that run intake and the stages: Kafka and embedded."""
