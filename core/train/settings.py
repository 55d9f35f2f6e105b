"""What a user can choose about training."""

from dataclasses import dataclass

from ..renderers import RENDERERS, SORTED, WEIGHTED_SUM
from ..settings import Settings, like, setting
from ..splats import MAX_SPLATS

INITIALIZERS = {
    "auto": "The scan if one is named, else depth maps, else the capture's points, else stereo",
    "sfm": "The capture's sparse points, triangulated first if it has none",
    "predicted": "The sparse points, with shapes that a small network predicts where they lie densely",
    "scan": "The scan, or the capture's depth maps",
    "stereo": "Dense matches between neighbouring photos",
    "monocular": "Depth guessed from each photo, and aligned to the sparse points",
    "random": "Points spread through what the cameras see",
}
DENSIFIERS = {
    "none": "Only prune",
    "adaptive": "The original adaptive density control",
    "absgs": "The same, by absolute gradients",
    "mcmc": "Move dead Gaussians onto live ones, with a random walk",
    "idhfr": "Split along the long axis where the photos have edges, under a growing budget",
}
PRESETS = {"draft": {"steps": 1500, "longest_side": 640}, "final": {"steps": 15_000, "longest_side": 1600}}


@dataclass(frozen=True)
class TrainSettings(Settings):
    steps: int = setting(7000, "Steps", "One photo is drawn and compared in each", limits=(1, 1_000_000))
    downscale: int = setting(
        0, "Downscale", "Divide the cameras' size by this; 0 chooses it by Longest Side", limits=(0, 64)
    )
    longest_side: int = setting(
        1600, "Longest Side", "The most pixels along a photo, when Downscale is 0", limits=(16, 16_384)
    )
    holdout: int = setting(
        0,
        "Hold Out",
        "Keep every Nth photo, by name, out of training, and score on those; 0 keeps none",
        limits=(0, 1000),
    )
    init: str = setting("auto", "Start", "Where the first Gaussians come from", choices=INITIALIZERS)
    densify: str = setting("idhfr", "Densifier", "How Gaussians are added and removed", choices=DENSIFIERS)
    cap: int = setting(
        0, "Cap", "The most Gaussians; 0 chooses by the steps and the photos' size", limits=(0, MAX_SPLATS)
    )
    renderer: str = setting(SORTED, "Renderer", "The renderer that the splat is trained for", choices=RENDERERS)
    weight: str = setting(
        "linear",
        "Weight",
        "How a weighted sum favours what is near",
        choices={"direct": "Not at all", "exponential": "exp(-(depth / sigma) ^ beta)", "linear": "1 - depth / sigma"},
    )
    learn_weights: bool = setting(
        True, "Learn Weights", "Learn a weighted sum's parameters, or keep their first values"
    )
    view_opacity: bool = setting(True, "View Opacity", "Let a weighted sum's opacities change with the view")
    exposure: bool = setting(
        True, "Match Exposure", "Give an image-based render the exposure of the nearest photos, and not their mean"
    )
    density_aware: bool = setting(
        False, "Density Aware", "Update shapes and colours in turn, and be cautious with shapes where points are sparse"
    )
    sh_degree: int = setting(3, "Harmonics", "The degree of view-dependent colour", limits=(0, 3))
    scan: str = setting("", "Scan", "A point cloud in the capture's coordinates", subtype="FILE_PATH")
    depth_model: str = setting(
        "depth-anything/Depth-Anything-V2-Small-hf",
        "Depth Model",
        "For a monocular start: a model's name on the Hugging Face hub, its folder, or a folder of depth maps",
    )
    resume: str = setting(
        "auto",
        "Resume",
        "Whether to go on from unfinished work",
        choices={
            "auto": "If its photos, masks, cameras, points and settings are the same",
            "never": "Discard it, and start afresh",
            "always": "Also if it is from 0.2.0, and cannot be shown to be the same, as after copying the capture",
        },
    )
    seed: int = setting(0, "Seed", "The same seed gives the same splat", limits=(0, 2**31 - 1))
    device: str = setting("cpu", "Device", "Where training runs", choices={"cpu": "The CPU", "cuda": "An NVIDIA GPU"})


@dataclass(frozen=True)
class ConvertSettings(Settings):
    renderer: str = setting(
        "keep",
        "Renderer",
        "Fit a model for this renderer to the splat's own renders",
        choices={"keep": "Leave it as it is", **{name: RENDERERS[name] for name in (SORTED, WEIGHTED_SUM)}},
    )
    steps: int = setting(2000, "Steps", "Of the fit", limits=(1, 1_000_000))
    longest_side: int = setting(512, "Longest Side", "Of the renders, in pixels", limits=(16, 4096))
    seed: int = like(TrainSettings, "seed")
    device: str = like(TrainSettings, "device")


@dataclass(frozen=True)
class SourceSettings(Settings):
    """Where Blender gets a capture from."""

    source: str = setting(
        "photos",
        "From",
        "What to train on",
        choices={
            "photos": "The capture's folder",
            "objects": "Renders from all around the selected objects, or the whole scene",
            "cameras": "Renders from each of the scene's cameras",
        },
    )
    capture: str = setting(
        "", "Capture", "A COLMAP project, a folder with a transforms.json, or a folder of photos", subtype="DIR_PATH"
    )
    views: int = setting(60, "Views", "How many renders to make around the objects", limits=(3, 2000))
    keep_renders: str = setting(
        "", "Keep In", "An empty folder that keeps the renders, as a capture; else they are deleted", subtype="DIR_PATH"
    )
    add_cameras: bool = setting(True, "Add Cameras", "Add the photos' cameras to the scene")


@dataclass(frozen=True)
class StudySettings(Settings):
    steps: int = setting(1000, "Steps", "Of each run", limits=(1, 1_000_000))
    downscale: int = like(TrainSettings, "downscale")
    longest_side: int = like(TrainSettings, "longest_side", 320)
    inits: str = setting(
        "", "Starts", "The initializers to compare, with commas; by default sfm, stereo, and scan where there is one"
    )
    densifiers: str = setting(",".join(DENSIFIERS), "Densifiers", "The densifiers to compare, with commas")
    cap: int = setting(0, "Cap", "Gmax; 0 takes the final count of an uncapped AbsGS run", limits=(0, MAX_SPLATS))
    sweeps: bool = setting(True, "Sweeps", "Also vary the dense start's size and noise, and the cap")
    lpips: bool = setting(False, "LPIPS", "Also score by LPIPS, which needs the extra [lpips]")
    scan: str = like(TrainSettings, "scan")
    depth_model: str = like(TrainSettings, "depth_model")
    resume: str = like(TrainSettings, "resume")
    seed: int = like(TrainSettings, "seed")
    device: str = like(TrainSettings, "device")
