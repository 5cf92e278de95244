"""Files as people save them give the clean file's result, or a message that names the cause."""
import json
import os

from harness import SOURCE, Case, sample

ECHO = SOURCE / "examples/echo"


class AsPeopleSaveThem(Case):
    def test_a_spec_and_its_kernel(self):
        def outputs(spec):
            return self.tactus("loop", spec, "--steps", "2", "--technique", "copy",
                               "--allowed-misses", "2").json["outputs"]

        text = (ECHO / "loop.json").read_text()
        for old, new in {'"buffers"': '"Buffers"', '"input"': '"INPUT"', "32": '"32"'}.items():
            text = text.replace(old, new)
        for name, content in {"loop.json": text, "echo.cl": (ECHO / "echo.cl").read_text()}.items():
            (self.folder / name).write_text("\ufeff" + content, newline="\r\n")
        self.assertEqual(outputs("loop.json"), outputs(ECHO / "loop.json"))

    def test_unknown_and_repeated_keys(self):
        cases = {'{"procesors": 2}': "did you mean 'processors'",
                 '{"processors": 2, "Processors": 3}': "twice",
                 '{"processors": 2, "tasks": [{"id": "read", "cost": 1}, {"id": "b", "cost": 1}],'
                 ' "edges": [{"from": "raed", "to": "b"}]}': "did you mean 'read'"}
        for text, cause in cases.items():
            (self.folder / "graph.json").write_text(text)
            self.assertRefused(cause, "schedule", "graph.json")

    def test_tables_with_titles(self):
        (self.folder / "in.csv").write_text("My model;;;\n;;;\nID;Lower;Upper;Size\na;0;3;4,00\n"
                                            "\n\"b;c\";1;9;8\n", newline="\r\n")
        self.assertEqual(self.tactus("plan", "in.csv", "-o", "out.csv").json["pool_bytes"], 12)
        (self.folder / "in.csv").write_text("Bench of 3 May\n\nRun\tTime (us)\n1\t2,5\n2\t7,25\n")
        result = self.tactus("wcet", "in.csv", "--column", "time", status=1).json
        self.assertEqual((result["samples"], result["max"], result["unit"]), (2, 7.25, "us"))

    def test_a_row_of_totals_is_not_data(self):
        (self.folder / "in.csv").write_text("run,t\n1,2\n2,3\nTotal,5\n")
        self.assertRefused("line 4: it sums", "wcet", "in.csv", "--column", "t")
        (self.folder / "in.csv").write_text("id,lower,upper,size\na,0,1,2\nb,0,1,3\nSum,0,2,5\n")
        self.assertRefused("line 4: it sums", "plan", "in.csv", "-o", "out.csv")

    def test_utf_16_is_named(self):
        (self.folder / "in.csv").write_text("t\n1\n", encoding="utf-16")
        self.assertRefused("UTF-8", "wcet", "in.csv")

    def summary(self, text, *options):
        (self.folder / "in.csv").write_text(text, encoding="latin-1")
        result = self.tactus("wcet", "in.csv", *options, status=None).json
        return result["samples"], result["max"], result["unit"]

    def test_headers_and_marks_of_other_programs(self):
        for text in ("Board,Orin\nRuns,2\n\nrun,time_us\n1,2.5\n2,7.25\n",
                     "#,time_us\n1,2.5\n2,7.25\n",
                     '"run","time_us"\n"1","2,5"\n"2","7,25"\n',
                     "run;time (\xb5s)\n1;2,5\n2;7,25\n"):
            with self.subTest(text):
                self.assertEqual(self.summary(text, "--column", "time"), (2, 7.25, "us"))

    def test_doubled_quotes_and_a_semicolon_in_a_name(self):
        cases = [('run,"the ""hot"" path_us"\n1,2.5\n2,7.25\n', 'the "hot" path_us'),
                 ("run;id,time_us\n1,2.5\n2,7.25\n", "time_us"),
                 ("run,copy;launch_us\n1,2.5\n2,7.25\n", "copy;launch_us"),
                 ("run, of 3;time_us\n1;2,5\n2;7,25\n", "time_us"),
                 ("run,'=time_us\n1,2.5\n2,7.25\n", "=time_us")]
        for text, column in cases:
            with self.subTest(text):
                self.assertEqual(self.summary(text, "--column", column), (2, 7.25, "us"))

    def test_an_error_quotes_little_of_one_line(self):
        long = "x" * 5000
        twins = [{"id": "one\nsecond" + long, "cost": 1}] * 2
        cases = [("schedule", "[true,\nnull,\nnull,\nfalse,\nwrong]", "null"),
                 ("schedule", json.dumps({"processors": 1, "tasks": twins}), "second"),
                 ("schedule", json.dumps({"one\nsecond" + long: 1}), "second"),
                 ("loop", json.dumps({"source": long}), long[:1000]),
                 ("wcet", f"a,{long}\n1,2\n", long[:200]),
                 ("wcet", ",".join(f"c{place}" for place in range(999)) + "\n", "c998"),
                 ("plan", "id,lower,upper,size\n" + f"{long},0,1,1\n" * 2, long[:200])]
        for command, text, too_much in cases:
            with self.subTest(text[:40]):
                (self.folder / "input").write_text(text)
                options = ["-o", "out.csv"] if command == "plan" else []
                error = self.tactus(command, "input", *options, status=2).stderr
                self.assertEqual(error.count("\n"), 1)
                self.assertNotIn(too_much, error)

    def test_pages_are_utf_8_whatever_a_name_holds(self):
        def page(*arguments):
            self.tactus(*arguments, "--html", "page.html", status=None)
            return (self.folder / "page.html").read_bytes().decode("utf-8")

        latin = os.fsdecode(b"caf\xe9")
        (self.folder / latin).write_bytes(b"dur\xe9e_us\n1\n2\n")
        self.assertIn("pWCET of caf\ufffd", page("wcet", latin))
        # One of the two is cut in the middle of a character.
        for name in (latin, "\u00e9" * 3000, "x" + "\u00e9" * 3000):
            self.tactus("trace", "--", "true", name, status=None)
            self.assertIn("<title>true ", page("report"))

    def test_a_row_of_units_under_the_header(self):
        cases = [("run,time\n,us\n1,2.5\n2,7.25\n", "time"),
                 ("run\ttime\n\tus\n1\t2.5\n2\t7.25\n", "2"),
                 ("Bench\nrun;time\n-;[ \xb5s ]\n1;2,5\n2;7,25\n", "time"),
                 ("Board,Orin\nRuns,2\n\nrun,time\n,us\n1,2.5\n2,7.25\n", "time"),
                 ("start_s,time_us,size\ns,us,bytes\n1,2.5,4\n2,7.25,8\n", "time_us"),
                 ("time,us\ncycles,us\n100,2.5\n200,7.25\n", "us"),
                 ("Exec time\nus\n2.5\n7.25\n", "Exec time"),
                 ('time\n"us"\n2.5\n7.25\n', None),
                 ("My run\nus\n2.5\n7.25\n", "us")]
        for text, column in cases:
            with self.subTest(text):
                options = ["--column", column] if column else []
                self.assertEqual(self.summary(text, *options), (2, 7.25, "us"))

    def test_a_failed_formula_in_another_column_is_no_comment(self):
        table = "#RUN OF MAY\nrun,t_us\n1,2\n#N/A,9\n3,4\n"
        self.assertEqual(self.summary(table, "--column", "t"), (3, 9, "us"))

    def test_a_loops_samples_after_a_spreadsheet_has_saved_them(self):
        clean = sample("v1.samples").read_text()
        for form in ("{},,,,", '"{}"'):
            lines = [form.format(line) if line.startswith("#") else line
                     for line in clean.splitlines()]
            self.assertEqual(self.summary("\n".join(lines)), self.summary(clean))

    def test_tables_that_can_be_read_in_two_ways(self):
        cases = [("run;t\n0;10.144\n1;11.020\n", ["--column", "t"], "may separate thousands"),
                 ("t_ns\n10.144\n11.020\n", [], "may separate thousands"),
                 ("101,44\n118,8\n", [], "commas are decimal"),
                 ("My run\ntime\n1\n", [], "if it is a title"),
                 ("time_us\nms\n2.5\n", [], "line 2: it gives ms as the unit"),
                 ("time_us\n-\n2.5\n", ["--column", "time_us"], "line 2: \"-\" is not"),
                 ("time_us\ntimeout\n2.5\n", ["--column", "1"], "line 2: \"timeout\" is not"),
                 ("k,t,unit\na,timeout,ms\na,2,ms\n", ["--column", "t"], 'line 2: "timeout"'),
                 ("run,t\n,ticks\n1,2\n", ["--column", "t"], 'line 2: "ticks"'),
                 ("t_us\n1\n#DIV/0!\n2\n", [], 'line 3: "#DIV/0!"'),
                 ("run,time_us\n0,1\n", ["--column", "time_su"], "did you mean 'time_us'"),
                 ('note,t\n"a\nb",1\n', ["--column", "t"], "quote is not closed")]
        for text, options, cause in cases:
            (self.folder / "in.csv").write_text(text)
            self.assertRefused(cause, "wcet", "in.csv", *options)

    def test_totals_under_any_label(self):
        for label, last in (("7", ",99"), ("7", "Spitze,9"), ("gemm", "Grand Total,99"),
                            ("gemm", "Avg,5\nStdDev,0"), ("gemm", "Yhteensa,100")):
            (self.folder / "in.csv").write_text("run,t\n" + f"{label},5\n" * 20 + last)
            self.assertRefused("line 22: it sums", "wcet", "in.csv", "--column", "t")

    def test_a_kernel_may_be_called_sum(self):
        self.assertEqual(self.summary("name,t\n" + "gemm,5\nsum,2\n" * 9, "--column", "t")[0], 18)

    def test_a_unit_in_capitals(self):
        graph = {"UNIT": "MS", "processors": 1, "tasks": [{"id": "a", "cost": 2}]}
        (self.folder / "graph.json").write_text(json.dumps(graph))
        self.assertIn("2 ms", self.tactus("schedule", "graph.json", "--deadline", "3ms").stdout)
        self.tactus("schedule", "graph.json", "--deadline", "1ms", status=1)
        (self.folder / "graph.json").write_text(json.dumps({**graph, "UNIT": "Cycles"}))
        self.assertRefused('"Cycles", not ns', "schedule", "graph.json", "--deadline", "3ms")

    def test_an_argument_in_quotes(self):
        (self.folder / "k.cl").write_text("kernel void k(global int* y, int n) { *y = n; }")
        spec = {"source": "k.cl",
                "buffers": [{"name": "y", "type": "int", "count": 1, "role": "output"}],
                "kernels": [{"name": "k", "global": [1], "arguments": ["y", "4"]}]}
        (self.folder / "loop.json").write_text(json.dumps(spec))
        result = self.tactus("loop", "loop.json", "--steps", "1", "--technique", "copy").json
        self.assertEqual(result["outputs"]["y"]["values"], [4])
        (self.folder / "loop.json").write_text(json.dumps(spec).replace('"4"', '"4,0"'))
        self.assertRefused("a number", "loop", "loop.json")
