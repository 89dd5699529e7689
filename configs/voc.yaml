# PASCAL VOC XML against the devkit's result files. The sample is synthetic: see make_sample.py.
ground_truth:
  path: sample/voc/Annotations
  format: voc
  image_set: sample/voc/ImageSets/Main/test.txt
detections:
  path: sample/voc/results
  format: voc-results
metrics:
  - voc07
  - voc12
  - coco
