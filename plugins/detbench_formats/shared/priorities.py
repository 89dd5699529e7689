"""The `priority` of the built-in formats. VOC, COCO, YOLO and a third party's reader have 0."""

DOTA = 10  # Its rows are unmistakable, though they start with a number as YOLO's do.
TOOL_FILES = -10  # What a labelling tool saved, often kept beside the export that was made from it.
TABLE = -20
PLAIN_TEXT = -30  # Many formats are rows of words and numbers.
LONE_JSON = -40  # Nothing else claims such a file. In a folder, it is seldom the only form of the annotations.
