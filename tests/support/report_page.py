"""Reads the data that an html report holds for its scripts."""

import base64
import json
import zlib

import lxml.html


class Page:
    def __init__(self, text):
        self.text = text
        self.tree = lxml.html.fromstring(text)
        self.contents = self.data(self.tree.body.get("data-contents"))
        self.sections = dict(zip(self.tree.xpath("//@data-metric"), self.contents["sections"], strict=True))

    def block(self, number):
        return base64.b64decode(self.tree.get_element_by_id(f"block{number}").text)

    def data(self, number):
        return json.loads(zlib.decompress(self.block(number)))
