import json

import pytest
import yaml

from tagwell.config.yaml_edit import update_yaml

NEW = {"taxonomy": "a, b.yaml", "template": "{title}\n{text} ", "precision": 1e-05}
DOCUMENTS = {
    "empty": "",
    "only comments": "# Keep.",
    "null": "# Keep.\nnull\n",
    "only markers": "---\n# Keep.\n...\n",
    "kept blank lines": "tasks:\n  b:\n    template: |+\n      {x}\n\n\nhost: h  # Keep.\n",
    "no tasks": "host: h  # Keep.\n",
    "empty tasks": "tasks:  # Keep.\nhost: h\n",
    "null tasks": "tasks: null  # Keep.\n",
    "empty flow": "tasks: {}  # Keep.\n",
    "flow": "tasks: {a: {taxonomy: t, precision: 0.9,}}  # Keep.",
    "json": json.dumps({"tasks": {"a": {"taxonomy": "t"}}}, indent=1),
    "block": "tasks:\n    a:\n        taxonomy: 't'  # Keep.\n\n# Ports.\nports: {}\n",
    "last": "tasks:\n  a:\n    taxonomy: t\n    # Keep.\n",
    "block scalar": "tasks:\n  a:\n    template: |\n      {x}\n      {y}\n\nhost: h  # Keep.\n",
    "ends in a block scalar": "tasks:\n  b:\n    template: >\n      {x}\n",
    "shared value": "tasks:\n  a: {precision: &p 0.8}  # Keep.\n  b:\n    precision: *p\n",
    "alias": "tasks:\n  b: &b {taxonomy: t}  # Keep.\n  a: *b\n",
    "merge": "tasks:\n  a: &a\n    taxonomy: t  # Keep.\n  b:\n    <<: *a\n",
    "not ascii": "# Größe 😀\ntasks:\n  a: {taxonomy: é}  # Keep.\n",
}


@pytest.mark.parametrize("name", ["a", "no", "007"])
@pytest.mark.parametrize("text", DOCUMENTS.values(), ids=DOCUMENTS)
def test_a_task_is_written_and_the_comments_stay(text, name):
    settings = yaml.safe_load(text) or {}
    tasks = settings.get("tasks") or {}
    wanted = settings | {"tasks": tasks | {name: tasks.get(name, {}) | NEW}}

    edited = update_yaml(text, wanted)

    assert yaml.safe_load(edited) == wanted
    assert edited.count("# Keep.") == text.count("# Keep.")


def test_only_the_text_of_a_changed_value_is_touched():
    text = "drift:   {enabled: no}\ntasks:\n  a:\n    taxonomy: 't'\n    precision: 0.9   # Ours.\n"
    wanted = yaml.safe_load(text.replace("0.9", "0.8"))

    assert update_yaml(text, wanted) == text.replace("0.9", "0.8")


def test_a_new_field_and_a_new_task_at_the_same_place_keep_their_order():
    wanted = {"tasks": {"a": {"x": 1, "y": 2}, "b": {"x": 3}}, "host": "h"}

    edited = update_yaml("tasks:\n  a:\n    x: 1\n", wanted)

    assert edited == "tasks:\n  a:\n    x: 1\n    y: 2\n  b:\n    x: 3\nhost: h\n"
