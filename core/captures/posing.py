"""Structure from motion, by pycolmap: poses for bare photos, and sparse points for posed ones."""

import hashlib
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pycolmap
from PIL import Image

from ..errors import SplatelierError, note
from ..support.files import atomic_folder
from ..support.parallel import thread_count
from ..support.progress import Progress, part
from ..support.storage import POSES
from .capture import Points, View, nearest_views
from .colmap import points_of
from .photos import photo_size, photos_in, read_photo

MAX_PHOTOS = 5000  # a guard against a wrong folder, since incremental mapping grows faster than the count
_ALL_PAIRS = 60  # up to this many photos, matching is exhaustive: 1,770 pairs
_BATCH = 32  # photos or pairs between two reports of progress


def pose_photos(folder: Path, progress: Progress) -> Path:
    """The folder of a COLMAP model of the photos. It is kept in the user's folder, since it takes minutes to make."""
    photos = photos_in(folder)
    if not 3 <= len(photos) <= MAX_PHOTOS:
        raise SplatelierError(
            f"Cannot pose {folder}: that takes 3 to {MAX_PHOTOS:,} photos, and it has {len(photos):,}"
        )
    signatures = [(photo.name, photo_size(photo), photo.stat().st_size, photo.stat().st_mtime) for photo in photos]
    cached = POSES.use(hashlib.sha256(repr(signatures).encode()).hexdigest()[:16])
    if not cached.is_dir():
        one_size = len({size for _, size, *_ in signatures}) == 1
        model = _reconstruct(folder, [photo.name for photo in photos], one_size, progress)
        with atomic_folder(cached) as partial:
            model.write(partial)
    posed = {image.name for image in pycolmap.Reconstruction(cached).images.values()}
    if lost := [photo.name for photo in photos if photo.name not in posed]:
        note(f"{len(lost)} of {len(photos)} photos share too little with the others to be posed: {', '.join(lost[:5])}")
    return cached


def _reconstruct(folder: Path, names: list[str], one_size: bool, progress: Progress) -> pycolmap.Reconstruction:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        database, posed = Path(temporary, "features.db"), iter(range(2, 10**9))
        with Image.open(folder / names[0]) as first:  # AUTO tells cameras apart by their EXIF, which video frames lack
            mode = (
                pycolmap.CameraMode.SINGLE if one_size and not first.getexif().get(0x0110) else pycolmap.CameraMode.AUTO
            )
        pycolmap.Database.open(database).close()
        pycolmap.import_images(database, folder, mode, names)
        _match(database, folder, names, _candidate_pairs(len(names)), part(progress, 0, 0.7))
        models = pycolmap.incremental_mapping(
            database,
            folder,
            temporary,
            pycolmap.IncrementalPipelineOptions(num_threads=thread_count(), random_seed=0, min_model_size=3),
            next_image_callback=lambda: progress(0.7 + 0.3 * min(1, next(posed) / len(names)), "Posing the photos"),
        )
    best = max(models.values(), key=lambda model: model.num_reg_images(), default=None)
    if best is None or best.num_reg_images() < 3:
        raise SplatelierError(
            f"Cannot pose the photos in {folder}: too few features match between them. They must be sharp, overlap"
            " well, and be taken from different places"
        )
    return best


def _candidate_pairs(count: int) -> Iterable[tuple[int, int]]:
    """Photos are mostly taken in order: each meets its next ones, and a spread of the rest to close loops."""
    stride = max(1, count // 20)
    pairs = ((a, b) for a in range(count) for b in range(a + 1, count))
    return ((a, b) for a, b in pairs if count <= _ALL_PAIRS or b - a <= 8 or (a % 3 == 0 and (b - a) % stride == 0))


def _match(
    database: Path, folder: Path, names: list[str], pairs: Iterable[tuple[int, int]], progress: Progress
) -> None:
    features = pycolmap.FeatureExtractionOptions(num_threads=thread_count(), max_image_size=1600)
    features.sift.max_num_features = 3000
    for start in range(0, len(names), _BATCH):
        progress(0.4 * start / len(names), "Finding features")
        pycolmap.extract_features(database, folder, names[start : start + _BATCH], extraction_options=features)
    with pycolmap.Database.open(database) as opened:
        ids = {image.name: image.image_id for image in opened.read_all_images()}
    # A list of pairs cannot hold a name with a space, so the photos go by numbers meanwhile.
    _rename(database, {image_id: str(image_id) for image_id in ids.values()})
    lines = [f"{ids[names[a]]} {ids[names[b]]}\n" for a, b in pairs if names[a] in ids and names[b] in ids]
    listing, matching = database.with_name("pairs.txt"), pycolmap.FeatureMatchingOptions(num_threads=thread_count())
    for start in range(0, len(lines), 8 * _BATCH):
        progress(0.4 + 0.6 * start / len(lines), "Matching the photos")
        listing.write_text("".join(lines[start : start + 8 * _BATCH]))
        pycolmap.match_image_pairs(database, matching, pycolmap.ImportedPairingOptions(match_list_path=listing))
    _rename(database, {image_id: name for name, image_id in ids.items()})


def _rename(database: Path, names: dict[int, str]) -> None:
    with pycolmap.Database.open(database) as opened:
        for image in opened.read_all_images():
            image.name = names[image.image_id]
            opened.update_image(image)


def triangulate(views: list[View], progress: Progress) -> Points | None:
    """Sparse points for views whose poses are known."""
    names, model = [f"{index:06}.png" for index in range(len(views))], pycolmap.Reconstruction()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder, database = Path(temporary), Path(temporary, "features.db")
        for name, view in zip(names, views, strict=True):
            Image.fromarray(read_photo(view).pixels[..., :3]).save(folder / name, compress_level=1)
        pycolmap.Database.open(database).close()
        pycolmap.import_images(
            database, folder, pycolmap.CameraMode.PER_IMAGE, names, pycolmap.ImageReaderOptions(camera_model="PINHOLE")
        )
        with pycolmap.Database.open(database) as opened:
            for image in opened.read_all_images():
                camera, lens = views[names.index(image.name)].camera, opened.read_camera(image.camera_id)
                lens.params, lens.has_prior_focal_length = [camera.fx, camera.fy, camera.cx, camera.cy], True
                opened.update_camera(lens)
                model.add_camera_with_trivial_rig(lens)
                posed = pycolmap.Image(name=image.name, camera_id=image.camera_id, image_id=image.image_id)
                model.add_image_with_trivial_frame(posed, pycolmap.Rigid3d(np.array(camera.view[:3])))
        pairs = {(min(a, b), max(a, b)) for a, others in enumerate(nearest_views(views, 8)) for b in others}
        _match(database, folder, names, sorted(pairs), progress)
        options = pycolmap.IncrementalPipelineOptions(num_threads=thread_count(), random_seed=0)
        options.triangulation.ignore_two_view_tracks = False
        return points_of(pycolmap.triangulate_points(model, database, folder, folder, options=options))
