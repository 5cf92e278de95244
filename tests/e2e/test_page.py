"""The page of `report --html`, used in Chromium with a mouse and a keyboard."""
import bisect
import random

from browser import CTRL, SHIFT
from harness import MIB
from page_case import BLUE, GREEN, ORANGE, PageCase
from trace_writer import TraceWriter

US = 10**3
MS = 10**6


class RandomRun:
    """Allocations and frees in bursts, and the plain record of them to compare the page with."""

    def __init__(self, seed, events):
        draw = random.Random(seed)
        self.trace = TraceWriter()
        self.times = []
        self.levels = []
        self.lives = {}
        live = []
        time = 0
        level = 0
        for _ in range(events):
            if draw.randrange(24) < len(live):
                buffer, size = live.pop(draw.randrange(len(live)))
                self.trace.free(time, buffer)
                self.lives[buffer][1] = time
                level -= size
            else:
                size = draw.choice([1, 10, 200]) * draw.randrange(1, MIB)
                buffer = self.trace.allocate(time, size)
                live.append((buffer, size))
                self.lives[buffer] = [time, float("inf")]
                level += size
            self.times.append(time)
            self.levels.append(level)
            time += draw.randrange(1, 5 * MS if draw.random() < 0.01 else 20000)
        self.end = time

    def range_in(self, start, end):
        first = max(bisect.bisect_right(self.times, start) - 1, 0)
        levels = self.levels[first:bisect.bisect_right(self.times, end)]
        return min(levels), max(levels)

    def alive_at(self, time):
        return {buffer for buffer, (start, end) in self.lives.items() if start <= time < end}


class MemoryLine(PageCase):
    def count_bands(self, run, seed):
        """Checks each column of pixels in random views. Gives how many were pale bands."""
        draw = random.Random(seed)
        bands = 0
        for length in (20000, 300000, 5 * MS, 100 * MS, run.end // 2) * 2:
            middle = draw.choice(run.times[:bisect.bisect(run.times, run.end - length)])
            self.browser.evaluate(f"setView({middle} - {length} / 2, {length})")
            start, end = self.view()
            columns = self.painted("levels", ORANGE)
            zero = self.row_of("levels", 0)
            per_byte = (self.row_of("levels", MIB) - zero) / MIB
            width = (end - start) / len(columns)
            bands_in_view = 0
            for place, (top, bottom, is_opaque) in enumerate(columns):
                time = start + place * width
                # A change at the very edge of a pixel may go to either side.
                least, most = run.range_in(time + width / 100, time + width * 0.99)
                self.assertLessEqual(top, zero + most * per_byte)
                self.assertGreaterEqual(bottom, zero + least * per_byte)
                if is_opaque:
                    # A line may stray by a pixel in time, and by its thickness in bytes.
                    least, most = run.range_in(time - width, time + 2 * width)
                    self.assertGreaterEqual(top, zero + most * per_byte - 2)
                    self.assertLessEqual(bottom, zero + least * per_byte + 2)
                else:
                    bands_in_view += 1
            is_labelled = self.browser.box("#band-note")["width"] > 0
            self.assertEqual(is_labelled, bands_in_view > 0)
            bands += bands_in_view
        return bands

    def test_it_is_exact_at_every_zoom(self):
        run = RandomRun(1, 30000)
        report = self.open_written(run.trace, run.end)
        self.assertEqual(self.count_bands(run, 1), 0)
        self.assertEqual(self.browser.evaluate("requested.steps.map((step) => step.last)")[:-1],
                         run.levels)
        self.assertLessEqual(len(report["over_time"]), 1500)

    def test_a_long_one_has_labelled_bands_that_hold_the_truth(self):
        run = RandomRun(2, 200000)
        self.open_written(run.trace, run.end)
        self.assertGreater(self.count_bands(run, 2), 0)
        steps = self.browser.evaluate("requested.steps")
        self.assertLessEqual(len(steps), 80000)
        for step in steps[:-1]:
            self.assertEqual((step["least"], step["most"]),
                             run.range_in(step["start"], step["end"]))
            self.assertEqual(step["last"], run.range_in(step["end"], step["end"])[0])

        self.browser.click_on("#to-peak")
        peak = run.times[run.levels.index(max(run.levels))]
        self.assertCountEqual(self.listed(), run.alive_at(peak))
        self.browser.click_on("#view-all")
        self.browser.click(*self.point("levels", run.end // 3))
        alive = run.alive_at(self.browser.evaluate("selection.moment"))
        self.assertLess(set(self.listed()), alive)
        self.assertRegex(self.browser.text("#selected .note"),
                         f"holds only [0-9,]+ of {len(run.lives):,} buffers. Others that are alive")

    def test_a_peak_between_readings_does_not_last(self):
        trace = TraceWriter(is_cpu=True)
        trace.allocate(0, 100)
        trace.read_resident(1 * MS, 10 * MIB, 10 * MIB)
        trace.read_resident(20 * MS, 12 * MIB, 90 * MIB)
        trace.read_resident(90 * MS, 11 * MIB, 90 * MIB)
        self.open_written(trace, 100 * MS)
        self.browser.hover(*self.point("levels", 50 * MS))
        self.assertIn("measured: 12 MiB at the latest reading", self.browser.text("#tip"))
        tops = [column[0] for column in self.painted("levels", GREEN) if column]
        self.assertAlmostEqual(min(tops), self.row_of("levels", 90 * MIB), delta=2)
        self.assertEqual(sum(top < self.row_of("levels", 15 * MIB) for top in tops), 1)

    def test_it_is_not_drawn_where_events_were_dropped(self):
        trace = TraceWriter()
        trace.cut(20 * MS, 70 * MS)
        trace.allocate(0, MIB)
        trace.free(20 * MS + 1, trace.allocate(MS, MIB))
        trace.allocate(70 * MS - 1, MIB)
        self.open_written(trace, 100 * MS)
        columns = self.painted("levels", ORANGE)
        blank = [place / len(columns) for place, column in enumerate(columns) if not column]
        self.assertAlmostEqual(blank[0], 0.2, delta=0.01)
        self.assertAlmostEqual(len(blank) / len(columns), 0.5, delta=0.01)
        # The trace falls to 1 MiB there, but the program may have held any amount.
        bottoms = [column[1] for column in columns[50:-1] if column]
        self.assertLess(max(bottoms), self.row_of("levels", 1.9 * MIB))
        self.browser.click(*self.point("levels", 50 * MS))
        self.assertIn("requested: at least 1 MiB", self.browser.text("#selected"))
        self.assertIn("dropped", self.browser.text("#selected .note"))


class Selecting(PageCase):
    def open_small_run(self, **window):
        """Buffer 2 is tiny, 3 makes the peak for a microsecond, and 5 and 6 are never released."""
        trace = TraceWriter()
        large = trace.allocate(0, 500 * MIB)
        tiny = trace.allocate(10 * MS, 4)
        trace.launch(10 * MS + 100, "count", tiny, large)
        trace.launch(10 * MS + 300, "reset", tiny)
        trace.launch(10 * MS + 400, "count", tiny, large)
        trace.free(10 * MS + 500, tiny)
        trace.free(30 * MS + 1000, trace.allocate(30 * MS, 300 * MIB))
        part = trace.allocate(50 * MS, MIB, parent=large)
        trace.launch(51 * MS, "smooth", part)
        trace.free(60 * MS, part)
        trace.free(70 * MS, large)
        for time in (90 * MS, 91 * MS):
            trace.launch(time + 1, "count", trace.allocate(time, 20 * MIB))
        return self.open_written(trace, 100 * MS, **window)

    def test_a_moment_lists_the_buffers_alive(self):
        run = RandomRun(3, 2000)
        self.open_written(run.trace, run.end, scale=2)
        for time in random.Random(3).sample(range(run.end), 5):
            self.browser.click(*self.point("levels", time))
            moment = self.browser.evaluate("selection.moment")
            self.assertAlmostEqual(moment, time, delta=run.end / 200)
            self.assertCountEqual(self.listed(), run.alive_at(moment))
        self.assertNotIn("holds only", self.browser.text("#selected"))

    def test_the_peak_is_marked_and_can_be_hit(self):
        self.open_small_run()
        self.browser.click(*self.point("levels", 55 * MS))
        self.assertEqual(self.listed(), [1, 4])
        self.assertIn("2 buffers alive, 500 MiB", self.browser.text("#selected"))
        x, y = self.point("levels", 30 * MS)
        self.browser.click(x + 2, y)
        self.assertEqual(self.listed(), [1, 3])
        self.assertIn("the requested peak", self.browser.text("#selected h3"))

    def test_a_tiny_buffer_gives_its_times_and_its_own_users(self):
        self.open_small_run()
        x, y = self.point("lifetimes", 10 * MS, 500 * MIB)
        self.browser.click(x + 2, y + 2)
        self.assertEqual(self.facts(), {
            "size": "4 B", "kind": "device", "made": "0.010000 s",
            "first use": "0.010000 s, after 100 ns", "last use": "0.010000 s, after 400 ns",
            "users": "count, reset", "released": "0.010001 s, after 500 ns"})
        self.browser.click_on("#selected .buffers tr")
        self.assertEqual(self.facts()["users"], "count, smooth")

    def test_a_buffer_gives_its_full_stack(self):
        report = self.open_traced("long_run")
        self.assertNotRegex((self.folder / "page.html").read_text(), r"https?:|src=\"|@import")
        self.browser.click_on("#selected .buffers tr")
        stack = self.browser.text("#buffer ol").splitlines()
        site = report["call_sites"][0]["frames"]
        self.assertEqual(stack[0], f"long_run at cuda_host.cpp:{site[0]['line']}")
        self.assertTrue(any(frame.startswith("main at") for frame in stack), stack)
        self.assertGreater(len(stack), len(site))
        self.assertIn("long_run at cuda_host.cpp", self.browser.text("#flame"))

    def test_a_finding_picks_out_its_own_buffers(self):
        self.open_small_run(height=600)
        place = [row[0] for row in self.browser.rows("#findings")].index("leak")
        self.browser.click_on(f"#findings tr:nth-child({place + 1})")
        # All six have one call site.
        self.assertCountEqual(self.listed(), [5, 6])
        start, end = self.view()
        self.assertTrue(80 * MS < start <= 90 * MS and end >= 100 * MS)
        self.assertOnScreen("#lifetimes")
        self.browser.click_on("#view-all")
        columns = self.painted("lifetimes", "(red, _, blue, alpha) => alpha > 200 && blue > red")
        first = next(place for place, column in enumerate(columns) if column)
        self.assertAlmostEqual(first / len(columns), 0.9, delta=0.01)

    def test_names_stay_text(self):
        self.open_traced("hostile_names")
        self.browser.click_on("#selected .buffers tr")
        self.assertIn("</script><img src=x", self.browser.text("#findings"))
        self.assertIn("</script><img src=x", self.facts()["users"])
        self.assertEqual(self.browser.evaluate("document.images.length"), 0)

    def test_an_empty_trace(self):
        self.open_written(TraceWriter(), MS)
        for chart in ("#levels", "#lifetimes"):
            self.browser.click_on(chart)
            self.browser.press(".", ",", "+", "p")
        self.assertIn("0 buffers alive", self.browser.text("#selected"))

    def test_the_wheel_zooms_in_proportion_and_about_the_pointer(self):
        self.open_small_run()
        x, y = map(round, self.point("levels", 30 * MS))
        for turn, factor in ((-200, 0.5), (-20, 0.5 ** 0.1), (-400, 0.25), (100, 2 ** 0.5)):
            before = self.view_length()
            self.browser.wheel(x, y, turn, CTRL)
            self.assertAlmostEqual(self.view_length() / before, factor, places=3)
        self.assertAlmostEqual(self.point("levels", 30 * MS)[0], x, delta=4)
        x = self.point("levels", 30 * MS)[0]
        self.browser.wheel(x, y, 50, SHIFT)
        self.assertAlmostEqual(self.point("levels", 30 * MS)[0], x - 50, delta=1)
        self.browser.drag(x, y, 120)
        self.assertAlmostEqual(self.point("levels", 30 * MS)[0], x + 70, delta=1)
        self.assertIsNone(self.browser.evaluate("selection.moment"))
        self.browser.click(x, y, clicks=2)
        self.assertGreaterEqual(self.view_length(), 100 * MS)

    def test_the_plain_wheel_scrolls_the_page(self):
        self.open_small_run(height=600)
        view = self.view()
        x, y = self.point("levels", 30 * MS)
        scrolled = self.browser.evaluate("scrollY")
        self.browser.wheel(x, y, 120)
        self.browser.wait_until(f"scrollY > {scrolled}")
        self.assertEqual(self.view(), view)

    def test_a_tooltip_stays_on_screen(self):
        self.open_small_run(width=500, height=400)
        self.assertEqual(self.browser.evaluate("document.documentElement.scrollWidth"),
                         self.browser.evaluate("document.documentElement.clientWidth"))
        for name in ("levels", "lifetimes"):
            for time in (MS, 50 * MS, 99 * MS):
                self.browser.scroll_to(f"#{name}", "end")
                self.browser.hover(*self.point(name, time, 10 * MIB))
                self.assertOnScreen("#tip")

    def test_the_keyboard_alone_does_it_all(self):
        self.open_small_run()
        self.tab_to("levels")
        self.browser.press("+", "+", "-")
        self.assertAlmostEqual(self.view_length(), 50 * MS, delta=10)
        self.browser.press("ArrowRight", "ArrowRight", "ArrowLeft")
        self.assertAlmostEqual(self.view()[0], 30 * MS, delta=10)
        self.browser.press("Enter")
        self.assertEqual(self.listed(), [1, 4])
        self.browser.press("p")
        self.assertEqual(self.listed(), [1, 3])
        self.browser.press(",", ",")
        self.assertEqual(self.listed(), [1, 2])
        self.assertLess(self.view()[0], 10 * MS)
        self.browser.press("0", "Tab", ".", ".")
        self.assertEqual(self.facts()["size"], "4 B")
        self.browser.press("Tab", "ArrowDown", "ArrowUp", "Enter")
        self.assertEqual(self.browser.text("#buffer h3"), "Buffer #1")
        kinds = [row[0] for row in self.browser.rows("#findings")]
        self.tab_to(kinds[0])
        self.browser.press(*["ArrowDown"] * kinds.index("leak"), "Enter", ".")
        self.assertEqual(self.focused(), "lifetimes")
        self.assertEqual(self.facts()["released"], "never")
        self.browser.press("Escape")
        self.assertEqual(self.focused(), "leak")
        self.assertEqual(self.listed(), [1, 3])
        self.browser.press("Tab")
        self.assertEqual(self.focused(), "all (800 MiB)")


class Iterations(PageCase):
    PERIOD = 10 * MS

    def open_loop(self, count, late, **window):
        """Each iteration takes 1 to 2 ms, but for those in `late`. The deadline is 4 ms."""
        draw = random.Random(count)
        self.latencies = [late.get(index, draw.randrange(MS, 2 * MS)) for index in range(count)]
        trace = TraceWriter()
        buffer = trace.allocate(0, MIB)
        for index, latency in enumerate(self.latencies):
            start = self.start_of(index)
            trace.launch(start, "first", buffer)
            # The host stalls between the two launches.
            trace.launch(start + latency - 500 * US, "second", buffer)
            trace.synchronise(start + latency)
        return self.open_written(trace, self.start_of(count), "--deadline", "4ms",
                                 status=1 if late else 0, **window)

    def start_of(self, index):
        return (index + 1) * self.PERIOD

    def test_the_chart_shows_each_latency_and_the_deadline(self):
        self.open_loop(50, {20: 8 * MS})
        self.assertIn("1\nover the deadline of 4 ms", self.browser.text("#figures"))
        on_time = self.painted("latency", BLUE)
        late = self.painted("latency", ORANGE)
        start, end = self.view()
        for index, latency in enumerate(self.latencies):
            column = int((self.start_of(index) + MS / 2 - start) / (end - start) * len(late))
            top = (late if index == 20 else on_time)[column][0]
            self.assertAlmostEqual(top, self.row_of("latency", latency), delta=1)
        self.assertAlmostEqual(late[-1][0], self.row_of("latency", 4 * MS), delta=1)
        self.browser.click(*self.point("latency", self.start_of(7) + MS / 2))
        self.assertEqual(self.browser.text("#selected h3"), "Iteration 7")
        self.browser.press(".", ".", ",")
        self.assertEqual(self.browser.text("#selected h3"), "Iteration 8")

    def test_the_slowest_are_listed_and_brought_into_view(self):
        self.open_loop(300, {50: 6 * MS, 200: 8 * MS}, height=600)
        headings, typical, *rows = self.browser.rows("#slowest")
        self.assertEqual([row[:2] for row in rows[:2]],
                         [["200", "8 ms, late"], ["50", "6 ms, late"]])
        self.assertIn("host", rows[0][headings.index("cause")])
        self.assertEqual(typical[0], "typical")
        self.browser.click_on("#slowest tr:nth-child(3)")
        start, end = self.view()
        self.assertTrue(self.start_of(190) < start < self.start_of(200) < self.start_of(201) < end)
        self.assertLess(end, self.start_of(210))
        self.assertOnScreen("#latency")
        self.assertIn("8 ms, 4 ms over the deadline", self.browser.text("#selected"))
        host = headings.index("host")
        self.assertIn(["host", rows[0][host], typical[host]], self.browser.rows("#selected"))

    def test_too_many_are_grouped_and_keep_their_extremes(self):
        draw = random.Random(4)
        late = {index: draw.randrange(5 * MS, 7 * MS) for index in draw.sample(range(100000), 200)}
        self.open_loop(100000, late)
        groups = self.browser.evaluate("groups")
        self.assertLessEqual(len(groups), 40000)
        self.assertEqual(sum(group["count"] for group in groups), 100000)
        for group in groups:
            latencies = self.latencies[group["first"]:group["last"] + 1]
            self.assertEqual((group["least"], group["most"]), (min(latencies), max(latencies)))
            self.assertEqual(self.latencies[group["slowest"]], group["most"])
        self.assertIn("200\nover the deadline", self.browser.text("#figures"))
        self.assertIn("A bar stands for up to 3 iterations", self.browser.text("#latency-hint"))
        worst = max(late, key=late.get)
        self.browser.click(*self.point("latency", self.start_of(worst)))
        self.assertEqual(self.browser.text("#selected h3"), f"Iteration {worst}")
