# Boundary AP: the same masks, judged by their edges.
ground_truth: sample/masks/instances.json
detections: sample/masks/results.json
geometry: boundary
metrics:
  - coco
