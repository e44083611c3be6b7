import logging

from tagwell.cli import terminal


def test_a_kafka_client_s_retries_are_logged_once_and_tagwell_s_own_lines_always():
    def passed(name):
        records = (
            logging.makeLogRecord({"name": name, "msg": "No leader for %s", "args": (partition,)})
            for partition in range(3)
        )
        return sum(map(terminal._is_not_repeated, records))

    assert passed("aiokafka.consumer.fetcher") == 1
    assert passed("tagwell_streams.runtimes.kafka") == 3
