"""What the tests of the report's page share."""
import shutil
import tempfile
import unittest
from pathlib import Path

from browser import Browser
from harness import Case, host, sample

# For each column of a chart's plot, what the highest and lowest pixels of one colour stand for, and
# whether they are opaque. Grid lines, shading and text are grey, and so have no colour.
PAINTED = """((chart, hasColour) => {
  const {width, height} = chart.canvas;
  const pixels = chart.pen.getImageData(0, 0, width, height).data;
  return Array.from({length: chart.across}, (_, column) => {
    const at = (row) => pixels.subarray((row * width + chart.left + column) * 4).subarray(0, 4);
    const rows = [...Array(height).keys()].filter((row) => hasColour(...at(row)));
    return rows.length ? [rows[0], rows.at(-1) + 1, rows.every((row) => at(row)[3] === 255)] : null;
  });
})"""
ORANGE = "(red, green, blue) => red > blue + 40"
GREEN = "(red, green) => green > red + 40"
BLUE = "(red, green, blue) => blue > red + 40"


@unittest.skipUnless(shutil.which("chromium"), "Chromium is not installed")
class PageCase(Case):
    @classmethod
    def setUpClass(cls):
        profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.addClassCleanup(profile.cleanup)
        cls.browser = Browser(Path(profile.name))
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        errors, self.browser.errors = self.browser.errors, []
        self.assertEqual(errors, [])

    def open(self, *options, status=0, **window):
        """Gives the report's JSON."""
        report = self.tactus("report", "--html", "page.html", *options, status=status).json
        self.browser.open(self.folder / "page.html", **window)
        return report

    def open_written(self, trace, end, *options, **more):
        trace.save(self.folder / "tactus.trace", end)
        return self.open(*options, **more)

    def open_traced(self, scenario, **window):
        self.tactus("trace", "--", *host("cuda_host", scenario))
        return self.open("--profile", sample("v2.profile"), **window)

    def chart(self, name):
        return f"charts.find((chart) => chart.canvas.id === '{name}')"

    def view(self):
        return self.browser.evaluate("[view.start, view.start + view.length]")

    def view_length(self):
        start, end = self.view()
        return end - start

    def point(self, name, time, value=None):
        """Where in the window a chart shows that. Without a value it is near the top."""
        self.browser.scroll_to(f"#{name}")
        box = self.browser.box(f"#{name}")
        y = "chart.top + 2" if value is None else f"chart.y({value})"
        x, y, ratio = self.browser.evaluate(
            f"((chart) => [chart.x({time}), {y}, chart.ratio])({self.chart(name)})")
        return box["x"] + x / ratio, box["y"] + y / ratio

    def painted(self, name, colour):
        return self.browser.evaluate(f"{PAINTED}({self.chart(name)}, {colour})")

    def row_of(self, name, value):
        return self.browser.evaluate(f"{self.chart(name)}.y({value})")

    def listed(self):
        return [int(row[0][1:]) for row in self.browser.rows("#selected .buffers")]

    def facts(self):
        return dict(self.browser.rows("#buffer .facts"))

    def focused(self):
        return self.browser.evaluate(
            "document.activeElement.id || document.activeElement.innerText")

    def tab_to(self, wanted):
        for _ in range(100):
            self.browser.press("Tab")
            if self.focused() == wanted:
                return
        self.fail(f"the Tab key does not reach {wanted}")

    def assertOnScreen(self, selector):
        box = self.browser.box(selector)
        width, height = self.browser.evaluate(
            "[document.documentElement.clientWidth, document.documentElement.clientHeight]")
        self.assertGreater(box["width"], 0)
        self.assertTrue(-1 <= box["left"] and box["right"] <= width + 1, box)
        self.assertTrue(-1 <= box["top"] and box["bottom"] <= height + 1, box)
