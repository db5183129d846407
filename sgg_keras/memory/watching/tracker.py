"""Following things through a fixed camera's view.

The pixels have the first word. A thing whose pixels are unchanged is still there, whatever the detector makes of
it, and nothing new is believed where nothing has changed.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from sgg_keras.graphs.boxes import area, intersection
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.memory.closeups import PER_SHEET
from sgg_keras.memory.looks import SAME_PLACE, is_portable, likeness, overlaps
from sgg_keras.memory.records import Ending
from sgg_keras.memory.watching.changes import Changes, View, is_everywhere
from sgg_keras.memory.watching.tracks import Spot, Track, boxes_of, matched

LASTING = 0.8
"""Seconds after which a thing is at rest in its spot."""
_BARE, _COVERED = 1.2, 6.0
"""Seconds after which a thing is gone from a spot in plain view, and hidden in one that is covered."""
# Shares of a box that have changed.
_DISTURBED, _FRESH, _SMALL_GONE, _LARGE_GONE, _COVERING = 0.1, 0.25, 0.2, 0.55, 0.35
# The least scores of an object that comes, of one that has never kept still, and of one beyond doubt.
_LEAST_NEW, _LEAST_MOVING, _SURE = 0.1, 0.45, 0.85
_MOST_PRESENT, _MOST_ABSENT = 96, 128
_ALIKE = 0.7
PROMISING = 0.3
"""The score from which an object is taken for a real thing, if the pixels say that one has come."""
_FITTING, _CAME, _TREMBLING, _PATIENCE = 0.55, 0.15, 0.02, 3.0

LookCloser = Callable[[np.ndarray], tuple[SceneGraph, list[int]]]
"""As `closeups`, for boxes of the present frame."""


class Tracker:
    """`news` collects the spots that the store has yet to hear of, in order."""

    def __init__(self, size: tuple[int, int], absent: list[Track]) -> None:
        self.present: list[Track] = []
        self.absent, self._area = absent, size[0] * size[1]
        self.news: dict[Spot, Track] = {}
        self._left: list[tuple[np.ndarray, float]] = []

    def wait(self, changes: Changes, time: float, is_last: bool = False) -> list[Track]:
        """Takes the last frame to have held until `time`. Returns those that have now come to rest."""
        rested = []
        for track in list(self.present):
            spot = track.spot
            # As the footage ends, it is enough that a thing is not in motion.
            needed = LASTING / 4 * spot.arrived if is_last else LASTING
            if spot.left is None and not spot.resting and time - spot.calm >= needed:
                # A hand is never quite still, but nor is whatever lies in front of somebody who fidgets.
                trembles = (
                    changes.shares(changes.stirred > max(time - LASTING, spot.calm), spot.box[None])[0]
                    > _TREMBLING
                )
                if trembles and time - spot.calm < _PATIENCE and is_portable(track.label) and not is_last:
                    continue
                if (
                    spot.before
                    and changes.shares(changes.view.differs(spot.before), spot.box[None])[0] < _CAME
                ):
                    # It was only boxed otherwise while somebody stood in front of it.
                    spot.arrived = False
                    if not track.believed and not track.thing:
                        self.present.remove(track)
                        continue
                spot.resting, spot.before, track.believed = True, None, True
                rested.append(track)
                self.news[spot] = track
            elif track.missed and spot.left is not None:
                if track.bare_since is not None and (time - track.bare_since >= _BARE or is_last):
                    self._lose(track, Ending.GONE)
                elif track.bare_since is None and (time - spot.left >= _COVERED or is_last):
                    self._lose(track, Ending.HIDDEN if spot.resting else Ending.GONE)
        return rested

    def follow(self, changes: Changes) -> None:
        """Notes whose pixels are as they were when the model last looked."""
        shares = changes.shares(changes.changed, boxes_of(self.present))
        for track, share in zip(self.present, shares.tolist(), strict=True):
            if track.missed:
                continue
            if share < _DISTURBED:
                track.spot.seen, track.spot.left = changes.time, None
            elif track.spot.left is None:
                track.spot.left = changes.time

    def look(self, changes: Changes, found: SceneGraph, closer: LookCloser, is_survey: bool) -> None:
        """In a survey, as of the first frame, anything may be new, but nothing has been seen to come."""
        scene = changes.scene
        new = changes.view.differs(scene)
        upheaval = is_everywhere(new)
        is_survey |= upheaval
        found = self._unexplained(found, changes, is_survey)
        doubtful = [track for track in self.present if track.spot.left is not None]
        patches = np.empty((0, 4)) if is_survey else self._put_down(changes.patches(), doubtful, changes.time)
        found = _completed(found, patches, closer) if changes.last_motion < changes.time else found
        assert found.boxes is not None
        fits = overlaps(patches[:, None], found.boxes)
        fits = (fits >= _FITTING) * fits**3 * found.object_scores**0.5
        put_down = ((fits > 0) & (fits == fits.max(axis=1, keepdims=True, initial=0))).any(axis=0)
        fresh = is_survey | put_down | (changes.shares(new, found.boxes) >= _FRESH)
        pairs = matched(doubtful + self.absent, found, fresh, put_down)
        parts = _parts(pairs, found, changes) & ~put_down
        pairs = {track: index for track, index in pairs.items() if not parts[index]}
        for track, index in pairs.items():
            self._sighted(track, found, index, changes, not is_survey)
        self._judge([track for track in doubtful if track not in pairs], changes, scene, upheaval)
        fresh &= ~parts & ~self._doubles(found, put_down)
        for index in np.flatnonzero(fresh & (is_survey | (found.object_scores >= _LEAST_NEW))).tolist():
            if index not in pairs.values():
                self._admit(found, index, changes, not is_survey)
        self.present.sort(key=lambda track: -track.score)
        for track in self.present[_MOST_PRESENT:]:
            self._lose(track, Ending.UNWATCHED)

    def go_blind(self, time: float) -> None:
        for track in list(self.present):
            track.spot.left = time if track.spot.left is None else track.spot.left
            self._lose(track, Ending.UNWATCHED)

    def _unexplained(self, found: SceneGraph, changes: Changes, is_survey: bool) -> SceneGraph:
        """Without the things that have kept still, and without boxes that take a whole room for a gadget."""
        assert found.boxes is not None
        kept = (area(found.boxes) < 0.7 * self._area) | ~np.array(list(map(is_portable, found.labels)), bool)
        if not (steady := [track for track in self.present if track.spot.left is None]):
            return found.select(kept)
        same = overlaps(boxes_of(steady)[:, None], found.boxes) >= SAME_PLACE
        if not is_survey:
            same &= likeness(np.array([track.features for track in steady]), found.data["features"]) > _ALIKE
        for track, scores in zip(steady, same * found.object_scores * kept, strict=True):
            if is_survey and scores.max(initial=0) > track.score + 0.2:  # In better light.
                self._sighted(track, found, int(scores.argmax()), changes, False, anew=True)
        return found.select(kept & ~same.any(axis=0))

    def _doubles(self, found: SceneGraph, put_down: np.ndarray) -> np.ndarray:
        """Which objects are things that are followed already. What is put down may cover one that is unlike it."""
        assert found.boxes is not None
        known = [track for track in self.present if not track.missed and track.score >= _LEAST_NEW]
        if not known:
            return np.zeros_like(put_down)
        overlap = overlaps(boxes_of(known)[:, None], found.boxes)
        alike = likeness(np.array([track.features for track in known]), found.data["features"]) > _ALIKE
        return (((overlap >= SAME_PLACE) & ~put_down) | ((overlap > 0.3) & alike)).any(axis=0)

    def _put_down(self, patches: np.ndarray, doubtful: list[Track], time: float) -> np.ndarray:
        """The patches of change that may be a thing, and are not where one has just been taken from."""
        self._left = [(box, when) for box, when in self._left if time - when < _COVERED]
        self._left += [
            (t.spot.box, time) for t in doubtful if t.views or (t.score >= _SURE and is_portable(t.label))
        ]
        left = np.reshape([box for box, _ in self._left], (-1, 1, 4))
        vacated = area(intersection(left, patches)).max(axis=0, initial=0) > 0.6 * area(patches)
        return patches[~vacated & (area(patches) < 0.15 * self._area)][:PER_SHEET]

    def _admit(self, found: SceneGraph, index: int, changes: Changes, arrived: bool) -> None:
        assert found.boxes is not None
        spot = _spot(found.boxes[index], changes, arrived)
        score, features = float(found.object_scores[index]), found.data["features"][index].copy()
        self.present.append(Track(found.labels[index], score, features, spot, changes.view))

    def _sighted(
        self, track: Track, found: SceneGraph, index: int, changes: Changes, steady: bool, anew: bool = False
    ) -> None:
        """`steady` is false if the camera may have turned, so that another spot proves no move."""
        assert found.boxes is not None
        old, box, score = track.spot, found.boxes[index], float(found.object_scores[index])
        stayed = overlaps(old.box, box) >= SAME_PLACE or area(intersection(old.box, box)) > 0.9 * area(box)
        if old.ending:
            is_uncovered = stayed and (old.ending != Ending.GONE or track.score < _LEAST_MOVING)
            self._return(track, _spot(box, changes, steady and not is_uncovered))
        elif not stayed or anew:
            track.spot = _spot(box, changes, steady or (anew and old.arrived))
            # So that it is somewhere at every moment, unless its old spot was seen bare.
            if track.bare_since is None or old.left is None:
                old.left = track.spot.start = max(track.spot.start, old.seen, old.start)
            old.ending = Ending.MOVED if steady else Ending.UNWATCHED
            if track.believed or score + track.score >= 2 * _LEAST_MOVING:
                track.believed = True
                self.news |= {old: track, track.spot: track}
        else:
            old.seen, old.left = changes.time, None
            if not old.resting:
                if overlaps(old.box, box) < 0.85 and is_portable(track.label):
                    old.calm = max(old.calm, changes.still_since(box))
                old.box = box
        track.features, track.view = found.data["features"][index].copy(), changes.view
        track.missed, track.bare_since = None, None
        if not track.spot.resting:
            track.offer_name(found.labels[index], score)

    def _judge(self, unfound: list[Track], changes: Changes, scene: View, upheaval: bool) -> None:
        """The detector often overlooks what is plainly there, so the pixels decide."""
        differs = cache(changes.view.differs)

        def is_intact(track: Track) -> bool:
            if track.view is None or not track.spot.resting:
                return False
            box = track.spot.box[None]
            is_vague = track.score < 0.6 and not track.spot.arrived and area(box[0]) > 0.04 * self._area
            return changes.shares(differs(track.view), box)[0] < (_LARGE_GONE if is_vague else _SMALL_GONE)

        for track in [track for track in self.absent if track.spot.ending == Ending.HIDDEN]:
            box = track.spot.box
            if changes.shares(changes.changed, box[None])[0] >= _DISTURBED and is_intact(track):
                self._return(track, _spot(box, changes, False))
        for track in unfound:
            spot = track.spot
            # Daylight changes the pixels without moving them.
            faded = (
                not track.missed and changes.shares(changes.stirred > changes.looked, spot.box[None])[0] == 0
            )
            if faded or is_intact(track):
                spot.seen, spot.left, track.missed, track.bare_since = changes.time, None, None, None
                track.view = changes.view if faded else track.view
            elif not track.believed or upheaval:
                self._lose(track, Ending.UNWATCHED)
            else:
                assert track.view
                track.missed = track.missed or scene
                covering = differs(track.view) & differs(track.missed)
                if spot.resting and changes.share_around(covering, spot.box) >= _COVERING:
                    track.bare_since = None
                elif track.bare_since is None:
                    track.bare_since = changes.time

    def _return(self, track: Track, spot: Spot) -> None:
        self.absent.remove(track)
        self.present.append(track)
        spot.start = max(spot.start, track.spot.left or 0.0)
        track.spot, track.missed, track.bare_since = spot, None, None

    def _lose(self, track: Track, ending: Ending) -> None:
        self.present.remove(track)
        spot = track.spot
        spot.ending, spot.left = ending, spot.seen if spot.left is None else spot.left
        if track.believed:
            self.news[spot] = track
        if track.believed or track.thing:
            track.believed = False
            self.absent.append(track)
            if len(self.absent) > _MOST_ABSENT:
                self.absent.remove(min(self.absent[: _MOST_ABSENT // 2], key=lambda other: other.score))


def _completed(found: SceneGraph, patches: np.ndarray, closer: LookCloser) -> SceneGraph:
    """With what a closer look finds in the patches of change that the detector drew no box round."""
    assert found.boxes is not None
    sure = found.boxes[found.object_scores >= PROMISING]
    if not len(missed := patches[overlaps(sure[:, None], patches).max(axis=0, initial=0) < _FITTING]):
        return found
    more, _ = closer(missed)
    more = more.select(more.object_scores >= PROMISING / 2)
    assert more.boxes is not None
    rest = found.select(overlaps(more.boxes[:, None], found.boxes).max(axis=0, initial=0) < SAME_PLACE)
    assert rest.boxes is not None
    return SceneGraph(
        more.labels + rest.labels,
        np.vstack([more.boxes, rest.boxes]),
        np.append(more.object_scores, rest.object_scores),
        data={"features": np.vstack([more.data["features"], rest.data["features"]])},
    )


def _parts(pairs: dict[Track, int], found: SceneGraph, changes: Changes) -> np.ndarray:
    """Which objects move along with a surer thing. A kettle's spout is no pen that somebody carries."""
    assert found.boxes is not None
    boxes, scores = found.boxes, found.object_scores.astype(float)
    hosts = [
        index
        for track, index in pairs.items()
        if track.score >= _SURE
        and is_portable(track.label)
        and (
            track.spot.arrived
            or not track.spot.resting
            or overlaps(track.spot.box, boxes[index]) < SAME_PLACE
        )
    ]
    scores[list(pairs.values())] = [track.score for track in pairs]
    moving = changes.shares(changes.stirred > changes.time - LASTING, boxes) >= _DISTURBED / 2
    shared = area(intersection(boxes[hosts, None], boxes)) / np.minimum(area(boxes[hosts, None]), area(boxes))
    along = (shared > 0.4) & moving[hosts, None] & (scores < scores[hosts, None] - 0.1)
    return (
        along.any(axis=0)
        & moving
        & ~np.isin(found.labels, ["person"])
        & (area(boxes) < 6 * area(boxes[hosts]).max(initial=0))
    )


def _spot(box: np.ndarray, changes: Changes, arrived: bool) -> Spot:
    start = max(changes.still_since(box), changes.looked)
    return Spot(box, start, start, changes.time, arrived, changes.scene if arrived else None)
