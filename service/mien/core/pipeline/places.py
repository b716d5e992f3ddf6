"""Which of the faces in view are followed, and whose a given baseline is."""

from dataclasses import dataclass, field, replace

from mien.core.face.geometry import Region
from mien.core.face.motion import STIRRED, Motion
from mien.core.pipeline.track import Track
from mien.core.temporal.baseline import RestingFace

_MUCH_LARGER = 1.5
_SAME_PLACE = 0.5
_SAME_PICTURE = 0.15
"""By `Region.change`."""
_WALKING_RANGE = 1.5
"""A bystander within this many sides of where one stood at the last search is taken to be that one."""
_KEPT_PICTURES = 4
_STILL_FOR_S = 0.4
"""Any face is still in its first few frames."""


@dataclass(slots=True)
class Places:
    """A face that has never stirred is a picture once there is a face beside it that has, or a much larger
    one. A picture gives up its place, and has no say in the sequence's verdict."""

    pictures: list[Region] = field(default_factory=list)
    """Where pictures hang, so that one is known again when it is next followed."""
    bystanders: list[Region] = field(default_factory=list)
    """The faces that had no place at the last search."""
    baselines: list[RestingFace] = field(default_factory=list)
    """Given, and waiting for a face. One with no region is the main person's, wherever they appear."""

    def first_sight(self, region: Region, now_s: float) -> Motion:
        motion = Motion(region, now_s, home=region)
        nearest = min((region.distance(other) for other in self.bystanders), default=0.0)
        if any(region.change(picture) < _SAME_PICTURE for picture in self.pictures):
            motion.is_picture = True
        elif STIRRED < nearest < _WALKING_RANGE:
            motion.show_life()
        return motion

    def mark_pictures(self, tracks: list[Track], newcomers: list[Motion]) -> None:
        people = [
            motion for motion in (*(track.motion for track in tracks), *newcomers) if motion.is_in_person
        ]
        if len(people) < 2:
            return
        any_lives = any(motion.home is None for motion in people)
        largest = max(motion.region.size for motion in people)
        for track in tracks:
            motion = track.motion
            is_outdone = any_lives or largest > _MUCH_LARGER * motion.region.size
            if is_outdone and motion.home and motion.is_in_person and track.seen_s >= _STILL_FOR_S:
                motion.is_picture = True
                self.pictures = [*self.pictures, motion.region][-_KEPT_PICTURES:]
                if track.given in self.baselines:
                    track.given = None

    def give_baseline(self, rest: RestingFace, tracks: list[Track], max_faces: int) -> int | None:
        """Returns the id of the track that took it, if any has yet."""
        region = None if max_faces == 1 else rest.region
        if region is None:
            for track in tracks:
                track.given = None
            self.baselines = [replace(rest, region=None)]
            return self.hand_out_baselines(tracks)
        nearest = min(tracks, key=lambda track: track.motion.region.distance(region), default=None)
        if nearest and _is_at(rest, nearest.motion.region):
            nearest.given = rest
            return nearest.id
        self.baselines = [*(other for other in self.baselines if not _is_at(other, region)), rest][
            -max_faces:
        ]
        return None

    def hand_out_baselines(self, tracks: list[Track], newcomers: list[Track] | None = None) -> int | None:
        """Returns the id of the last track that took one."""
        taker = None
        for rest in list(self.baselines):
            if rest.region:
                taker = next((new for new in newcomers or () if _is_at(rest, new.motion.region)), None)
                if taker:
                    taker.given = rest
                    self.baselines.remove(rest)
            elif not any(track.given == rest for track in tracks):
                free = (track for track in tracks if not (track.given or track.motion.is_picture))
                if taker := max(free, key=lambda track: track.motion.region.size, default=None):
                    taker.given = rest
        return taker.id if taker else None


def _is_at(rest: RestingFace, region: Region) -> bool:
    return rest.region is not None and rest.region.distance(region) < _SAME_PLACE
