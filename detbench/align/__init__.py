"""Plans how two datasets come to share images, classes and units, and applies that plan to their rows."""
