# Instance masks, as COCO polygons. RLE is read the same way.
ground_truth: sample/masks/instances.json
detections: sample/masks/results.json
geometry: mask
metrics:
  - coco
