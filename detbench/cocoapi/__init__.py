"""pycocotools' interface on detbench's engine. See docs/cocoapi.md."""

from pycocotools import mask
from pycocotools.cocoeval import Params

from detbench.cocoapi.coco import COCO
from detbench.cocoapi.cocoeval import COCOeval
from detbench.cocoapi.faster import COCOeval_faster
from detbench.cocoapi.installing import install

__all__ = ["COCO", "COCOeval", "COCOeval_faster", "Params", "install", "mask"]
