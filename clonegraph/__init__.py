"""Tell whether two programs do the same thing."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clonegraph.detection.detector import Detector

__all__ = ["Detector"]


def __getattr__(name: str) -> Any:
    """`from clonegraph import Detector` imports it then, so that nothing else in the package pays for it."""
    if name == "Detector":
        from clonegraph.detection.detector import Detector

        return Detector
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
