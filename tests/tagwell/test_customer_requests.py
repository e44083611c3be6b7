import pytest

from tagwell_models.classifiers.customer_requests import request_of

CHAT = """Agent: Welcome to the help desk. How can I help?
Customer: Good morning Priya, I have a quick question.
Agent: May I have your details?
Customer: It's Tom Okafor, booking number ZX-4410, tom@okafor.example
Agent: Thank you.
Customer: Thanks. {}
Agent: Let me look into that.
Customer: How long does that usually take?"""


@pytest.mark.parametrize(
    "asked", ["Is there parking for a van?", "Wo kann ich mein Gepäck abgeben?", "会场有停车场吗？"]
)
@pytest.mark.parametrize("line_break", ["\n", " "])
def test_a_conversation_is_reduced_to_the_request(asked, line_break):
    assert request_of(CHAT.format(asked).replace("\n", line_break)) == asked


def test_other_text_is_kept_whole():
    assert request_of("Hello. Note: room 4 was cold.") == "Hello. Note: room 4 was cold."
