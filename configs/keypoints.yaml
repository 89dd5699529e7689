# COCO's 17 keypoints, compared by OKS. Another skeleton needs its own `sigmas`.
ground_truth: sample/keypoints/instances.json
detections: sample/keypoints/results.json
geometry: keypoints
metrics:
  - coco:
      sigmas: coco
