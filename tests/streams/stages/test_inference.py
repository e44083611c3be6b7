from tagwell_models.tasks import Task
from tagwell_streams.messages import Update
from tagwell_streams.stages.tagging.stage import TaggingStage
from tests.streams.fakes import Partition, WordModels, next_order


async def test_a_text_that_a_model_fails_on_is_asked_once_in_a_batch():
    models = WordModels()
    tasks = {"sector": Task("", "companies", "{description}")}
    partition = Partition(TaggingStage("companies", tasks, models))
    await partition.run(*(Update(x, next_order(), {"id": x, "description": "boom"}) for x in "ab"))
    assert models.asked.count(("sector", "boom")) == 1
    assert len(partition.published("dead-letters")) == 2
