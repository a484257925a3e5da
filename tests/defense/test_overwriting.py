"""Whatever the value, its escaping and its neighbours, a purge takes that value and nothing else."""

import json
import string

from hypothesis import given, settings
from hypothesis import strategies as st

from engine.defense.catalog import TYPED
from engine.defense.detect.escapes import Unescaped, through_escapes
from engine.defense.detect.match import Match, as_bytes
from engine.defense.files.documents import Document
from engine.defense.files.records import filler
from engine.defense.fingerprints import Hasher
from engine.defense.purge.needles import Needles

_BODY = st.text(string.ascii_letters + string.digits + "\"\\/+=!$&<>' é鍵😀", min_size=10, max_size=40)
SECRETS = _BODY.map(lambda body: f"Zq{body}7k")
NEIGHBOURS = st.text(st.characters(exclude_characters="ZzQq7kK"), max_size=12)


def escaped(text, random):
    """One of the many ways in which JSON can spell this string."""

    def spelled(character):
        units = character.encode("utf-16-be", "surrogatepass").hex()
        by_number = "".join(f"\\u{units[start : start + 4]}" for start in range(0, len(units), 4))
        if "\ud800" <= character <= "\udfff":
            return by_number
        usual = json.dumps(character, ensure_ascii=False)[1:-1]
        return random.choice(
            [usual, usual, by_number, by_number.upper().replace("\\U", "\\u"), usual.replace("/", "\\/")]
        )

    return '"' + "".join(map(spelled, text)) + '"'


def line_with(secret, before, after, nested, random):
    text = before + secret + after
    content = escaped(f'{{"cmd":{escaped(text, random)}}}' if nested else text, random)
    other = escaped(before + after, random)
    return f'{{"type":"user","other":[{other},1.5,null],"message":{{"content":{content}}}}}\n'.encode()


def check(old, new, before, after, nested):
    assert len(new) == len(old)
    was, now = json.loads(old), json.loads(new)
    assert {**now, "message": None} == {**was, "message": None}
    text = json.loads(now["message"]["content"])["cmd"] if nested else now["message"]["content"]
    before, after = (json.loads(json.dumps(each)) for each in (before, after))  # joins halves of a pair
    assert text.startswith(before)
    assert text.endswith(after)
    assert text[len(before) : len(text) - len(after)].rstrip("*") == "[REDACTED]"


@given(SECRETS, NEIGHBOURS, NEIGHBOURS, st.booleans(), st.randoms(use_true_random=False))
def test_only_the_values_bytes_change(secret, before, after, nested, random):
    old = line_with(secret, before, after, nested, random)
    needles = Needles(Hasher(b"key"), [Match(0, 0, TYPED, as_bytes(secret))])
    new = bytearray(old)
    for edit in Document(0, old, is_json=True).locate(lambda text: through_escapes(needles.find, text))[0]:
        new[edit.start : edit.end] = filler(edit)
    check(old, bytes(new), before, after, nested)


def test_the_same_holds_for_a_whole_purge(world, defense):
    path = world.conversation("Hello.").path
    opening = path.read_bytes()

    @settings(max_examples=20)
    @given(SECRETS, NEIGHBOURS, NEIGHBOURS, st.booleans(), st.randoms(use_true_random=False))
    def purged(secret, before, after, nested, random):
        old = line_with(secret, before, after, nested, random)
        path.write_bytes(opening + old)
        assert not defense.purge(defense.plan_value_purge(secret), transcripts=True, shred=True).failures
        check(old, path.read_bytes().removeprefix(opening), before, after, nested)

    purged()


@given(st.text(st.characters(codec="utf-8")), st.randoms(use_true_random=False))
def test_unescaping_agrees_with_json(text, random):
    assert Unescaped(escaped(text, random)[1:-1].encode()).text == text.encode()
