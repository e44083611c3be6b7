import csv
import json

import pytest

from tagwell.readers.examples import template_for
from tagwell.readers.records import read_records, task_text
from tagwell.readers.rows import BadRow, read_rows
from tagwell_models.conversations import customer_turns
from tagwell_models.tasks import Task

TURNS = [{"role": "agent", "text": "Hello"}, {"role": "customer", "text": "Where is\nmy badge?"}]


@pytest.fixture(params=["jsonl", "csv"])
def write(request, tmp_path):
    def write(turns):
        path = tmp_path / f"chats.{request.param}"
        with path.open("w", newline="") as file:
            if request.param == "csv":
                csv.writer(file).writerows([["Turns"], [json.dumps(turns)]])
            else:
                json.dump({"turns": turns}, file)
        return str(path)

    return write


@pytest.mark.parametrize("template", ["{text}", "{message}", "{form}\n{message}", "{turns}"])
def test_turns_are_the_text_of_any_task(write, template):
    [row] = read_rows(write(TURNS), ["text"])
    assert customer_turns(task_text(Task("", template=template), row)) == ["Where is my badge?"]
    assert template_for([row]) == "{text}"


def test_a_record_gets_its_turns_as_a_transcript(write):
    [row] = read_records("registrations", write(TURNS))
    assert row.values == {"turns": "agent: Hello\ncustomer: Where is my badge?"}


def test_a_turn_without_its_fields_is_a_bad_row(write):
    [row] = read_rows(write([{"speaker": "Ana"}]), ["message"])
    assert isinstance(row, BadRow)
    assert "`role` and `text`" in row.cause
