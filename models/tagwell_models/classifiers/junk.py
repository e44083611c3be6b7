"""Detects junk: form filler, keyboard mashing, and cookie walls or error pages."""

import re

from tagwell_core.text import words

FILLER = re.compile(
    r"""n\ ?a | none | null | nil | nan | undefined | unknown | blank | empty | untitled | loading
    | not\ (?:applicable|available|specified) | no(?:pe|thing|\ comments?|\ thanks)? | tb[acd]
    | idk | (?:i\ )?dont\ know | (?:prefer\ not\ to|rather\ not)\ say | none\ of\ your\ business
    | (?:please\ )?(?:select|choose)(?:\ one)? | \#(?:n\ a|ref|value) | object\ object
    | (?:this\ is\ |just\ )?(?:a\ )?test(?:ing|\ message)? | dummy | foo(?:\ ?bar)? | blah
    | lorem\ ipsum.* | abc | xyz | xx | asd | qwe | zxc | sdf | hi | hello | ok | yes | me""",
    re.VERBOSE,
)
KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm", "azertyuiop", "qwertzuiop", "abcdefghij")
KEY_RUNS = {
    row[i : i + 4] for keys in KEY_ROWS for row in (keys, keys[::-1]) for i in range(len(keys) - 3)
}
"""Four neighbouring keys. Words have a few of these ("property"), so they must cover the word."""
MASH = re.compile(
    r"(.{1,3})\1{2,}|[bcdfghjklmnpqrstvwxz]{6,}|(?=.*(?:sdf|fj|jf|kj|jk|hj))[asdfghjkl]{4,}"
)
WALL = re.compile(
    r"""\b(?:(?:we|(?:this|our)\ (?:web)?site)\ (?:also\ )?(?:uses?|stores?)\ (?:\w+\ ){0,2}cookies
    | we\ and\ our\ (?:\d+\ )?partners | we\ (?:value|respect|care\ about)\ your\ privacy
    | (?:accept|reject|allow|decline|manage|customi[sz]e)
        \ (?:all|cookies|(?:your\ )?(?:preferences|choices|settings|options))
    | cookie\ (?:settings|preferences|policy|notice)
    | by\ (?:clicking|continuing) | you\ (?:can|may)\ (?:change|withdraw|manage|opt)
    | your\ (?:\w+\ )?(?:consent|experience|privacy|browser|permission|device)
    | (?:enable|turn\ on|requires?)\ (?:javascript|cookies) | javascript\ is\ (?:disabled|required)
    | you\ are\ (?:a\ )?human | you(?:\ are|'re)\ not\ a\ robot | just\ a\ moment | access\ denied
    | (?:page|404)\ not\ found | 403\ forbidden | page\ you\ (?:are\ looking\ for|requested)
    | bad\ gateway | service\ unavailable | internal\ server\ error
    | (?:disable|turn\ off)\ your\ ad\ ?blocker | already\ a\ subscriber
    | (?:subscribe|register|sign\ in|log\ in)\ to\ (?:continue|read|view))\b""",
    re.VERBOSE | re.IGNORECASE,
)
"""A wall speaks to its reader in set phrases. An article about cookies or privacy does not."""
SENTENCE = re.compile(r"[^.!?\n]+")
MAX_WALL_LENGTH = 4000


def is_junk(text: str) -> bool:
    """Say whether a text says nothing. Each line is a field, and one real field is enough."""
    if len(text) > MAX_WALL_LENGTH:
        return not any(map(str.isalpha, text))
    return all(map(_is_filler, text.splitlines())) or _is_wall(text)


def _is_filler(line: str) -> bool:
    found = words(line)
    if FILLER.fullmatch(" ".join(found)):
        return True
    letters = list(filter(None, ("".join(filter(str.isalpha, word)) for word in found)))
    if len(letters) == 1 and len(letters[0]) == 1:
        # One Latin letter is filler, but not in "3M" or "C++".
        return letters[0].isascii() and letters[0] in found
    return all(FILLER.fullmatch(word) or _is_mash(word) for word in letters)


def _is_mash(word: str) -> bool:
    """Say whether a word looks like keys hit at random."""
    runs = [i for i in range(len(word) - 3) if word[i : i + 4] in KEY_RUNS]
    covered = {i + step for i in runs for step in range(4)}
    return len(covered) > 0.6 * len(word) or MASH.fullmatch(word) is not None


def _is_wall(text: str) -> bool:
    """Say whether most of a text is a cookie notice, a paywall or an error message."""
    sentences = SENTENCE.findall(text)
    # Counting down stops the search half-way through an ordinary page.
    wall_length = sum(map(len, sentences))
    for sentence in sentences:
        if wall_length <= 0.5 * len(text):
            break
        if not WALL.search(sentence):
            wall_length -= len(sentence)
    if wall_length <= 0.5 * len(text):
        return False
    # One set phrase in a sentence of someone's own ("I get access denied") is no wall.
    phrases = WALL.findall(text)
    clear_sign = re.search(
        r"(?:use|store)s? .*cookies|enable|javascript", phrases[0], re.IGNORECASE
    )
    return len(phrases) > 1 or bool(clear_sign) or len(phrases[0]) > 0.5 * len(text)
