"""The mAP protocols, each a plugin of its own."""
