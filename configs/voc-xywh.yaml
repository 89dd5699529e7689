# XML whose boxes are x_left_top, y_left_top, width and height. The tags say so, and no option is needed.
ground_truth: sample/voc-xywh
detections: sample/voc/results
metrics:
  - voc12
  - voc12: {iou: 0.75, name: tight}
  - coco: {difficult: ignore}
