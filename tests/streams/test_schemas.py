import json

import pytest

from tagwell_streams.schemas import json_schema
from tagwell_streams.topics import PUBLIC
from tests.stack import ROOT


@pytest.mark.parametrize("stream", PUBLIC)
def test_the_published_schema_is_the_one_in_the_code(stream):
    published = json.loads((ROOT / "docs" / "schemas" / f"{stream}.json").read_text())
    assert published == json.loads(json.dumps(json_schema(stream))), "run `make schemas`"
