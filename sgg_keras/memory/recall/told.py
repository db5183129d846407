"""The words for one sighting: what, where and when."""

from collections.abc import Sequence

from sgg_keras.graphs import geometry
from sgg_keras.inference.answers.forms.places import side_of
from sgg_keras.inference.answers.links import Link
from sgg_keras.inference.answers.lookup import Lookup
from sgg_keras.inference.answers.speaking import anchor
from sgg_keras.language.answer import Answer
from sgg_keras.language.describing import SIDES
from sgg_keras.language.lexicon import meaning
from sgg_keras.language.things import kind_of
from sgg_keras.language.wording import copula, phrase, sentences
from sgg_keras.memory.recall.history import History, Sighting
from sgg_keras.memory.recall.times import spoken


def in_place(place: str) -> str:
    """`in the kitchen`, but `in Ann's room` and `in my study`."""
    has_determiner = place.lower().startswith(("the ", "my ", "our ")) or "'s " in place
    return f"in {'' if has_determiner else 'the '}{place}" if place else ""


class Told:
    """One sighting in words."""

    def __init__(self, sighting: Sighting, history: History) -> None:
        self.sighting, self.history, self.viewing = sighting, history, sighting.moment.viewing
        thing, taught = sighting.thing, history.scenes.index.taught
        self.name = own_name(taught[sighting.noun]) if sighting.noun in taught else f"the {thing.word}"
        self.are = copula(self.name)
        self.it, self.was, has = ("it", "was", "has") if self.are == "is" else ("they", "were", "have")
        self.its_was, self.its_has = f"{self.it} {self.was}", f"{self.it} {has}"
        if thing.word == "person":
            self.name, self.it, self.its_was, self.its_has = "somebody", "they", "they were", "they have"
        self.room, self.when = in_place(self.viewing.place), spoken(self.viewing, sighting.time)
        self.is_held = any(link.object.row == thing.row for link in sighting.links[:1])
        bearing = sighting.scene.bearing(thing)
        them, verb = "it" if self.are == "is" else "them", "be" if history.in_view(sighting) else "have been"
        self.maybe_held = f"somebody may {verb} {phrase(bearing.predicate)} {them}" if bearing else ""
        # Somebody who stood by has most likely moved on.
        self.links = [link for link in sighting.links if kind_of(link.object.label) != "person"]
        self.links = [link for link in self.links if link.subject.row == thing.row]
        self.links = list({link.object.word: link for link in reversed(self.links)}.values())[::-1]
        self.is_carried = self.is_held or bool(sighting.stay.moving)
        is_alive = kind_of(thing.label) in ("person", "animal", "vehicle")
        borne = "carried" if sighting.stay.moving else "held"
        borne = "worn" if bearing and bearing.predicate == "wear" else borne
        self.motion = "on the move" if is_alive else f"being {borne}"

    @property
    def region(self) -> str:
        return geometry.region(self.sighting.stay.box, self.viewing.width, self.viewing.height)

    def spot(self, room: bool = True) -> str:
        """`in the kitchen, on the table, next to the lamp`."""
        lookup = self.sighting.scene.lookup()
        parts = [_related(link, lookup) for link in self.links]
        if not parts:
            parts.append(f"{'in' if self.region == 'middle' else 'at'} the {self.region} of the picture")
        elif len(parts) == 1 and self._is_on_something_wide():
            parts.append(SIDES[side_of(self.sighting.thing, lookup)])
        return ", ".join(filter(None, [self.room * room, *parts]))

    def answer(self, clauses: Sequence[str], *others: "Told") -> Answer:
        """`matches` begin with the first place at which it rested."""
        told = sorted([self, *others], key=lambda each: bool(each.sighting.stay.moving))
        matches = [
            match
            for each in told
            for match in each.sighting.scene.lookup().matches(each.sighting.links or [each.sighting.thing])
        ]
        value = told[0].links[0].predicate if told[0].links else told[0].region
        sighting, text = self.sighting, sentences(filter(None, clauses))
        stamp, in_view = self.viewing.stamp(sighting.time), self.history.in_view(sighting)
        place = self.viewing.place or None
        return Answer(text, "answered", value, sighting.thing.score, matches, stamp, place, in_view)

    def _is_on_something_wide(self) -> bool:
        """On a floor or a long counter, the side helps."""
        box = self.sighting.scene.stays[self.links[0].object.row].box
        return (
            meaning(self.links[0].predicate) == meaning("on") and box[2] - box[0] > 0.8 * self.viewing.width
        )


def own_name(taught: str) -> str:
    """`your pills`, from `my pills`."""
    first, _, rest = taught.partition(" ")
    if first.lower() in ("my", "our") and rest:
        return f"your {rest}"
    return (
        taught if first.lower() == "the" or first.endswith("'s") or taught[0].isupper() else f"the {taught}"
    )


def _related(link: Link, lookup: Lookup) -> str:
    return f"{phrase(link.predicate)} {anchor(link._replace(object=lookup.nouns.hedged(link.object)))}"
