# COCO instances against COCO results.
ground_truth: sample/coco/instances.json
detections: sample/coco/results.json
metrics:
  - coco
