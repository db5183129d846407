"""DETR (Carion et al., 2020), trained on COCO."""

from sgg_keras.detectors.detr.detector import Detr

__all__ = ["Detr"]
