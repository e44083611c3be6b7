"""The Kafka runtime: aiokafka for intake, Faust agents and tables for the stages."""
