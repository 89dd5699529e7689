# An Ultralytics dataset against its txt predictions. Image sizes come from the images' headers.
ground_truth:
  path: sample/yolo/data.yaml
  split: val
detections:
  path: sample/yolo/predictions
  format: yolo
metrics:
  - coco
