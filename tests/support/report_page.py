"""Reads a report back: its tree, its tables, and the values that its charts show."""

import base64
import hashlib
import html.parser
import re
from xml.etree import ElementTree

import numpy as np

TAGS = """html head meta style title body h1 h2 p code small div table thead tbody tr th td figure
    figcaption del ins details summary footer svg g path rect text"""
ATTRIBUTES = """lang charset http-equiv content name class dir xmlns viewbox width height role color
    fill fill-opacity opacity font-size font-family font-weight text-anchor x y dy d stroke
    stroke-width stroke-dasharray stroke-linejoin"""


class StrictParser(html.parser.HTMLParser):
    """Refuses what could run or load anything, and tags that do not nest."""

    def __init__(self):
        super().__init__()
        self.tree = ElementTree.TreeBuilder()

    def handle_starttag(self, tag, attrs):
        assert tag in TAGS.split() and set(dict(attrs)) <= set(ATTRIBUTES.split()), (tag, attrs)
        self.tree.start(tag, dict(attrs))
        if tag == "meta":
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag

    def handle_data(self, data):
        self.tree.data(data)

    def handle_comment(self, data):
        raise AssertionError(f"a comment: {data}")


def text_of(element):
    return "".join(element.itertext())


class Page:
    def __init__(self, path):
        parser = StrictParser()
        parser.feed(path.read_text())
        parser.close()
        self.root = parser.tree.close()
        digest = hashlib.sha256(self.root.find("head/style").text.encode()).digest()
        assert self.root.find("head/meta[@http-equiv]").get("content") == (
            f"default-src 'none'; style-src 'sha256-{base64.b64encode(digest).decode()}'; "
            "base-uri 'none'; form-action 'none'"
        )
        self.charts = [Chart(svg) for svg in self.root.iter("svg")]
        self.tables = [
            [[text_of(cell) for cell in row] for row in table.iter("tr")]
            for table in self.root.iter("table")
        ]
        self.examples = [[text_of(part) for part in figure] for figure in self.root.iter("figure")]

    def texts(self, tag):
        return [text_of(element) for element in self.root.iter(tag)]


def corners(path):
    """The points that a path of straight lines goes through."""
    points, x, y = [], 0.0, 0.0
    for command, numbers in re.findall(r"([A-Za-z])([^A-Za-z]*)", path.get("d")):
        values = [float(n) for n in re.findall(r"-?[\d.]+", numbers)]
        if command in "ML":
            points += zip(values[::2], values[1::2], strict=True)
            x, y = points[-1]
        elif command in "HVvm":
            x = values[0] if command == "H" else x + values[0] * (command == "m")
            y = y if command == "H" else values[-1] + y * command.islower()
            points.append((x, y))
    return np.array(points)


class Chart:
    """Places become values as they do for a reader: by the labels of the ticks."""

    def __init__(self, svg):
        self.svg = svg
        self.series = {g.findtext("title"): g for g in svg.findall("g[title]")}
        height = float(svg.get("height"))
        for text in svg.iter("text"):
            assert 0 <= float(text.get("x")) <= 420 and 0 < float(text.get("y")) < height
        for path in svg.iter("path"):
            assert not re.search("nan|inf", path.get("d"))

    def values(self, axis, places):
        """Also the worth of one unit of the drawing."""
        ticks = self.svg.findall(f"text[@class='{axis}']")
        key = "x" if axis == "across" else "y"
        line = np.polyfit([float(t.get(key)) for t in ticks], [float(t.text) for t in ticks], 1)
        return np.polyval(line, places), abs(line[0])

    def assert_at(self, axis, places, expected):
        found, unit = self.values(axis, places)
        np.testing.assert_allclose(found, expected, rtol=0, atol=0.25 * unit)

    def assert_through(self, name, kind, expected):
        drawn = corners(self.series[name].find(f"path[@class='{kind}']"))
        self.assert_at("across", drawn[:, 0], [point[0] for point in expected])
        self.assert_at("up", drawn[:, 1], [point[1] for point in expected])

    def assert_histogram(self, name, sample):
        """Every bin that is drawn holds its share of the sample, and they hold all of it."""
        drawn = corners(self.series[name].find("path[@class='bins']"))
        (xs, unit), sample = self.values("across", drawn[:, 0]), np.array(sample)
        tops = [i for i in range(len(xs) - 1) if drawn[i, 1] == drawn[i + 1, 1] < drawn[0, 1]]
        tops = [i for i in tops if xs[i] < xs[i + 1]]
        starts = xs[tops] - 0.25 * unit
        assert starts[0] <= sample.min() and sample.max() <= xs[-1] + 0.25 * unit
        bins = np.searchsorted(starts, sample) - 1
        assert all(sample <= xs[np.array(tops) + 1][bins] + 0.25 * unit)
        self.assert_at("up", drawn[tops, 1], np.bincount(bins, minlength=len(tops)) / len(sample))
