"""A real Apache Kafka on this machine, for trying the project and for its tests."""
