"""The `priority` of the built-in formats that yield to VOC, COCO and YOLO, and to a third party's reader."""

TOOL_FILES = -10  # What a labelling tool saved, often kept beside the export that was made from it.
TABLE = -20
PLAIN_TEXT = -30  # Many formats are rows of words and numbers.
