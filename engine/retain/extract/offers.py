"""What the agent put forward, and which of it the user's reply is about."""

import math
import re

from engine.retain.entities import find_entities
from engine.retain.extract import cues
from engine.retain.extract.options import Option, find_ordinal
from engine.retain.extract.reader import Evidence, log_odds
from engine.retain.extract.scene import Scene, words_of
from engine.retain.extract.wording import Piece, amount, content_words, figures, is_terse, overlap

_CLOSING_PARAGRAPHS = 4
_MOST_OPTIONS = 8
_CUES = ("SUGGESTING", "ALTERNATIVE", "CHORE", "POINTING", "QUANTITY", "RETIRING", "ASKING", "PROCEDURE", "CHOOSING")
_DONE = re.compile(r"(?:I )?[A-Z]?[a-z]{3,}ed (?:out|up|the|a|an|it)\b")


def weigh_offers(scene: Scene) -> dict[Option, float]:
    """For each, how likely it is that the user took it up. Only something that lasts counts, not a chore."""
    return {each: scene.reader.judge("proposes", seen) for each, seen in proposing_evidence(scene).items()}


def offers_choice(scene: Scene) -> bool:
    return any(cues.CHOOSING.search(each.text) for each in scene.prompt)


def proposing_evidence(scene: Scene) -> dict[Option, Evidence]:
    offers = _offers(scene) if scene.parts[0] else []
    if not offers:
        return {}
    said, reply = words_of(scene.parts[0]), " ".join(each.text for each in scene.parts[0][:2])
    raised = words_of(scene.before.heard)
    titles = [content_words(each.title.text) for each in offers]
    wholes = [content_words(each.text) for each in offers]
    # The words that tell each from the others. The agent's reply names the one that it carried out.
    own = [words.difference(*wholes[:place], *wholes[place + 1 :]) for place, words in enumerate(wholes)]
    named = [amount(words & said) for words in own]
    echoed = [amount(words & scene.echo_words - raised) for words in own]
    shares = [scene.does(each.title.source, "proposal") for each in offers]
    ordinal = find_ordinal(reply)
    ranged = scene.options or [each for each, share in zip(offers, shares, strict=True) if share > 0.15]
    accepted = scene.any_does(scene.parts[0][:2], "accept")
    common = {
        "long talk": scene.long_talk,
        "confirmed": scene.confirmed,
        "accepted": log_odds(accepted),
        "refused": bool(cues.REFUSAL.match(reply)),
        "reply is a chore": bool(cues.CHORE.search(reply)),
        "offers": math.log(len(offers)),
    }
    choosing, settled = offers_choice(scene), scene.confirms(scene.before) > 0
    found = {}
    for place, offer in enumerate(offers):
        sentence, text, listed = offer.title.source, offer.title.text, offer in scene.options
        names = content_words(" ".join(find_entities(text))) if named[place] or echoed[place] else set()
        evidence: Evidence = {
            "named": min(named[place], 2),
            "most named": named[place] == max(named) > 0,
            "title named": overlap(said, titles[place]),
            "echoed": min(echoed[place], 3),
            "most echoed": echoed[place] == max(echoed) > 0,
            "another echoed": min(max(echoed) - echoed[place], 2),
            "title echoed": overlap(titles[place], scene.echo_words),
            "its name echoed": bool(own[place] & names & scene.echo_words - raised),
            "its name said": bool(own[place] & names & said),
            "figure echoed": bool(scene.echo and figures(text) & figures(scene.echo[0].text)),
            "named alone": named[place] == sum(named) > 0 and is_terse(scene.parts[0][0].text) and listed,
            "length": math.log(len(text.encode()) / 90),
        }
        if ordinal is not None and offer in ranged and len(ranged) > 1:
            evidence["its place" if ranged[min(ordinal, len(ranged) - 1)] == offer else "another's place"] = 1
        if listed:
            evidence |= {"listed": 1, "labelled": bool(offer.label), "choosing": choosing}
        else:
            evidence |= {
                "proposes": log_odds(shares[place]),
                **scene.acts(sentence),
                **cues.found(text, _CUES),
                "best": shares[place] == max(shares),
                "first": shares[place] > 0.5 >= max(shares[:place], default=0),
                "last": place == len(offers) - 1,
                "beside a list": bool(scene.options),
                "paragraphs after": len({each.title.source.paragraph for each in offers[place:]}) - 1,
                "chore offered after": scene.any_does((each.title.source for each in offers[place + 1 :]), "offer"),
                "accepted proposal": accepted * shares[place],
                "accepted suggestion": accepted * bool(cues.SUGGESTING.search(text)),
                "asked leave": scene.invitation["asked leave"] * (sentence is not scene.question),
                "next proposes": max(shares[place + 1 : place + 2], default=0),
                "answers a decision": settled and sentence.paragraph == 0,
            }
        found[offer] = evidence | common
    return found


def _offers(scene: Scene) -> list[Option]:
    """The options of a list, and the other sentences near the end. In a long turn, a plain list is part of a report."""
    options = [each for each in scene.options if each.label or scene.question or not scene.long_talk]
    listed = {each.source for option in scene.options for each in option.pieces}
    closing = scene.prompt[-1].paragraph - _CLOSING_PARAGRAPHS if scene.prompt else 0
    prose = (each for each in scene.prompt if each.paragraph > closing and each not in listed)
    offers = [Option("", Piece(each.text, each), ()) for each in prose if _is_put_forward(scene, each.text)]
    return sorted([*options[:_MOST_OPTIONS], *offers], key=lambda each: each.title.source.number)


def _is_put_forward(scene: Scene, text: str) -> bool:
    """A long turn is mostly explanation, so there the agent must say that it is proposing."""
    if scene.long_talk and (text[-1] in ":：" or not (cues.SUGGESTING.search(text) or cues.OFFERING.search(text))):
        return False
    return bool(content_words(text)) and not (cues.PROCEDURE.search(text) or _DONE.match(text))
