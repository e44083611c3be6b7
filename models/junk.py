"""Text that says nothing: form filler, keyboard mash, and walls shown in place of a page."""

import re

from models.known import words

FILLER = frozenset(
    map(
        words,
        """n/a|na|none|null|nil|nan|undefined|unknown|not applicable|not available|not specified|
        no|nope|nothing|no comment|no comments|no thanks|blank|empty|tbd|tba|tbc|idk|dont know|
        i dont know|prefer not to say|rather not say|none of your business|select|select one|
        please select|choose one|#n/a|#ref|#value|object object|abc|abcd|xyz|xx|asd|qwe|zxc|sdf|
        test|testing|test test|this is a test|just a test|just testing|test message|
        dummy|foo|bar|foo bar|foobar|blah|blah blah|hi|hello|ok|yes|me|loading|untitled""".split(
            "|"
        ),
    )
)
KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm", "azertyuiop", "qwertzuiop", "abcdefghij")
KEY_RUNS = {
    row[i : i + 4] for keys in KEY_ROWS for row in (keys, keys[::-1]) for i in range(len(keys) - 3)
}
"""Four neighbouring keys. Words have a few of these ("property"), so they must cover the word."""
MASH = re.compile(
    r"(.{1,3})\1{2,}|[bcdfghjklmnpqrstvwxz]{6,}|[asdfghjkl]*(?:sdf|fj|jf|kj|jk|hj)[asdfghjkl]+"
)
WALL = re.compile(
    r"""\b(?:(?:we|(?:this|our)\ (?:web)?site)(?:\ and\ our\ (?:\d+\ )?partners)?(?:\ also)?\ (?:uses?|stores?)
        \ (?:\w+\ ){0,2}cookies
    | (?:accept|reject|allow|decline|manage|customi[sz]e)\ (?:all|cookies|(?:your\ )?(?:preferences|choices|settings|options))
    | cookie\ (?:settings|preferences|policy|notice) | we\ (?:value|respect|care\ about)\ your\ privacy
    | by\ (?:clicking|continuing) | you\ (?:can|may)\ (?:change|withdraw|manage|opt)
    | (?:your|our)\ (?:\w+\ )?(?:consent|experience|partners|privacy|browser|traffic)
    | (?:enable|turn\ on|requires?)\ (?:javascript|cookies) | javascript\ is\ (?:disabled|required)
    | you\ are\ (?:a\ )?human | you(?:\ are|'re)\ not\ a\ robot | just\ a\ moment | access\ denied
    | (?:page|404)\ not\ found | 403\ forbidden | bad\ gateway | service\ unavailable | internal\ server\ error
    | page\ you\ (?:are\ looking\ for|requested) | (?:disable|turn\ off)\ your\ ad\ ?blocker
    | (?:subscribe|register|sign\ in|log\ in)\ to\ (?:continue|read|view) | already\ a\ subscriber)\b""",
    re.VERBOSE | re.IGNORECASE,
)
"""A wall speaks to its reader in set phrases. An article about cookies or privacy does not."""
SENTENCE = re.compile(r"[^.!?\n]+")
LONGEST_WALL = 4000


def is_junk(text: str) -> bool:
    """Each line is a field, and one field that says something is enough."""
    if len(text) > LONGEST_WALL:
        return not any(map(str.isalpha, text))
    return all(map(_is_filler, text.splitlines())) or _is_wall(text)


def _is_filler(line: str) -> bool:
    found = words(line)
    if found in FILLER or found[:2] == ("lorem", "ipsum"):
        return True
    letters = ["".join(filter(str.isalpha, word)) for word in found]
    if len(joined := "".join(letters)) < 2:
        return joined.isascii() and not line.endswith(("+", "#"))
    return all(not word or (word,) in FILLER - {("bar",)} or _is_mash(word) for word in letters)


def _is_mash(word: str) -> bool:
    runs = [i for i in range(len(word) - 3) if word[i : i + 4] in KEY_RUNS]
    covered = {i + step for i in runs for step in range(4)}
    return len(covered) > 0.6 * len(word) or MASH.fullmatch(word) is not None


def _is_wall(text: str) -> bool:
    sentences = SENTENCE.findall(text)
    walled = sum(len(sentence) for sentence in sentences if WALL.search(sentence))
    if walled <= 0.5 * len(text):
        return False
    # One set phrase in a sentence of someone's own ("please call our partners") is no wall.
    phrases = WALL.findall(text)
    return len(phrases) > 1 or "cookies" in phrases[0].lower() or len(phrases[0]) > 0.5 * len(text)
