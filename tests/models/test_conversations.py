import pytest

from tagwell_models.conversations import Exchange, customer_turns, exchanges, transcript


@pytest.mark.parametrize(
    "text",
    [
        "Port reopens\nThe mayor said: We welcome it. She added: Ships are back. "
        "A pilot said: At last. He added: It was dear.",
        "Meet the chef\nQ: Why bread? A: I grew up in a mill. Q: And now? A: Rye.",
        "Pumps for sale. Support: call us on weekdays. Admin: see the manual.",
        "AI: what it means for banks. System: a word that says little.",
        "Our ticket tool. " + "It sorts requests. " * 40 + "Agent: a role. User: another.",
    ],
)
def test_prose_with_colons_is_no_transcript(text):
    assert customer_turns(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "Customer: My badge is lost",
        "Chat 7\nagent: Hello customer: My badge is lost",
        "Chat of 3 May. Agent: Hello Customer: My badge is lost",
        "Chat of 3 May. Sam: How can I help? Ana: My badge is lost Sam: Oh. Ana: ",
        "Sam: How can I help? Ana: My badge is lost Sam: Oh. Ana: ",
        "Bot: Hello Customer: My badge is lost Sam: I will print one. Customer: Sam: Bye",
    ],
)
def test_only_the_customers_words_are_returned(text):
    assert customer_turns(text) == ["My badge is lost"]


def test_a_repeated_word_with_a_colon_stays_in_its_turn():
    said = "Ticket: 12 is lost, and so is Ticket: 13"
    assert customer_turns(f"Agent: Hello Customer: {said} Customer: ") == [said]


@pytest.mark.parametrize("agent", ["Support agent", "agent_2", "Customer service", "AI assistant"])
@pytest.mark.parametrize("customer", ["end_user", "Visitor 4711"])
def test_a_role_may_have_several_words(agent, customer):
    turns = [{"role": customer, "text": "My badge is lost"}, {"role": agent, "text": "A refund?"}]
    assert customer_turns(transcript(turns)) == ["My badge is lost"]


@pytest.mark.parametrize(
    "text",
    [
        "Agent: Welcome!\nCustomer: I lost my badge.\nAgent: Sorry.\nCustomer: Thanks",
        "Agent: Welcome! Customer: I lost my badge. Agent: Sorry. Customer: Thanks",
        "[10:02] Sam: How can I help?\n[10:03] Ana: I lost my badge.\nSam: Sorry.\nAna: Thanks",
        "Ana: I lost my badge.\nSam: Sorry.\nAna: Thanks\nSam: Bye",
        "BOT (Max): Hallo\nKundin: I lost my badge.\nBOT (Max): Sorry.\nKundin: Thanks",
        "客服：您好\n客户：I lost my badge.\n客服：抱歉\n客户：Thanks",
    ],
)
def test_the_customer_is_found_however_a_transcript_is_written(text):
    assert customer_turns(text) == ["I lost my badge.", "Thanks"]


@pytest.mark.parametrize(
    "text",
    ["Note: the hall opens at 9:30", "Subject: Invoice Ref: 12", "Support: none so far", "Hello"],
)
def test_a_text_with_colons_is_no_conversation(text):
    assert customer_turns(text) is None


def test_turns_keep_their_replies_through_a_transcript():
    roles = ["end_user", "end_user", "agent"]
    texts = ["Hi", "Where is\nhall 2?", "Upstairs."]
    turns = [{"role": role, "text": text} for role, text in zip(roles, texts, strict=True)]
    assert exchanges(transcript(turns)) == [
        Exchange("Hi", ""),
        Exchange("Where is hall 2?", "Upstairs."),
    ]
