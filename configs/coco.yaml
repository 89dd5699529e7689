# COCO instances against COCO results. The run exits with 1 if AP falls below the requirement.
ground_truth: sample/coco/instances.json
detections: sample/coco/results.json
metrics:
  - coco
require:
  coco.AP: 0.3
