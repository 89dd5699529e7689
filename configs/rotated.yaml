# Rotated boxes in DOTA's formats, by the devkit's protocol and by COCO's.
ground_truth: sample/dota/labelTxt
detections: sample/dota/results
geometry: rotated
metrics:
  - dota
  - coco
