"""Densifiers add, move and remove Gaussians as training goes on. base.py has their interface."""

from .adaptive import AbsGS, Adaptive
from .base import Densifier
from .idhfr import IDHFR
from .mcmc import MCMC

BY_NAME: dict[str, type[Densifier]] = {
    "none": Densifier,
    "adaptive": Adaptive,
    "absgs": AbsGS,
    "mcmc": MCMC,
    "idhfr": IDHFR,
}
