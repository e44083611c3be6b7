import pytest

from tagwell_models.classifiers.junk import is_junk

JUNK = [
    *["", "n/a", "N.A.", "-", "???", "x", "12345", "+44 20 7946 0000", "test", "Test 123"],
    *["asdf", "asdfasdf", "qwerty", "sdkjfhsdkjf", "xxxx", "jkjkjk", "n/a\n-\nnone"],
    "Lorem ipsum dolor sit amet",
    "Before you go on\nWe use cookies to improve your experience. By clicking Accept all, you "
    "agree to their use. You can change your mind in Cookie settings.",
    "This website uses cookies to ensure you get the best experience. Got it",
    "We value your privacy\nWe and our 812 partners store and access information on a device, "
    "such as cookies, and process personal data for personalised advertising and audience "
    "research. With your permission we may use precise geolocation data. Accept Reject",
    "Please enable JavaScript to view this site.",
    "Just a moment...\nVerify you are human",
    "404 Not Found",
]
REAL = [
    *["CEO", "HR", "VP", "IT", "R&D", "C++", "3D artist", "Test engineer", "Tester", "社長"],
    *["Property", "Liberty", "Sales", "Flask", "SVP", "Bar", "n/a\nWe build wind turbines"],
    *["3M", "Cookie policy analyst at a law firm"],
    "Access denied when I open the webinar page",
    "I get access denied. Can you help me log in to my account?",
    "How do I manage my preferences?",
    "Our partners want a demo. Our experience is in retail.",
    "Regulator fines shop over cookies\nThe shop's banner said “we use cookies” and offered only "
    "an Accept all button. The regulator found that consent was not freely given. Privacy "
    "groups welcomed the fine, which is the largest this year. The shop will appeal.",
    "Chocolate cookies\nBake the cookies for twelve minutes and let them cool.",
]


@pytest.mark.parametrize("text", JUNK)
def test_filler_and_walls_are_junk(text):
    assert is_junk(text)


@pytest.mark.parametrize("text", REAL)
def test_short_values_and_texts_about_walls_are_not(text):
    assert not is_junk(text)
