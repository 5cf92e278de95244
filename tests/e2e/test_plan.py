"""Packing problems in CSV, and the planner's options."""
import csv
import random

from harness import Case, sample

HEADER = "id,lower,upper,size\n"
PINNED, GAPPED, ALIGNED = (f"{HEADER[:-1]},{name}\n" for name in ("offset", "gaps", "alignment"))


class Csv(Case):
    def plan(self, text, *options, **settings):
        (self.folder / "in.csv").write_bytes(text.encode())
        return self.tactus("plan", "in.csv", "-o", "out.csv", *options, **settings)

    def output(self):
        return (self.folder / "out.csv").read_text()

    def test_lifetimes_are_half_open(self):
        result = self.plan(HEADER + "a,0,3,4\nb,3,9,4\nc,0,9,8\n").json
        self.assertEqual((result["pool_bytes"], result["lower_bound_bytes"]), (12, 12))
        self.assertEqual(self.output(),
                         "id,lower,upper,size,offset\na,0,3,4,8\nb,3,9,4,8\nc,0,9,8,0\n")

    def test_files_as_other_programs_write_them(self):
        self.plan('\ufeffSize, id ,offset,lower,upper,note\r\n\r\n4,"a,b",,-5,1,x\r\n0,c,,0,0,')
        self.assertEqual(self.output(),
                         'Size,id,lower,upper,note,offset\n4,"a,b",-5,1,x,0\n0,c,0,0,,0\n')
        self.assertEqual(self.plan(HEADER + ",,,\n").json["pool_bytes"], 0)

    def offsets(self):
        return [int(row["offset"]) for row in csv.DictReader(self.output().splitlines())]

    def test_an_offset_fixes_a_buffer(self):
        result = self.plan(PINNED + "in,0,4,100,200\nt,0,4,100,100\nout,2,6,100,0\n").json
        self.assertEqual((result["pool_bytes"], self.offsets()), (300, [200, 100, 0]))
        result = self.plan(PINNED + "a,0,4,10,50\nb,0,4,51,\nc,0,4,50,\nidle,0,0,5,200\n").json
        self.assertEqual((result["pool_bytes"], self.offsets()), (205, [50, 60, 0, 200]))
        self.assertIn("at least 60",
                      self.plan(PINNED + "a,0,4,10,50\n", "--capacity", "59", status=1).stderr)

    def test_others_may_use_a_buffers_gaps(self):
        cases = [("w,0,10,100,3-7\nt,3,7,100,\n", 100, [0, 0]),
                 ("w,0,10,100,7-10 0-3\nt,0,3,100,\nu,7,12,100,\n", 100, [0, 0, 0]),
                 ("w,0,10,100,3-7@0:40\nt,3,7,60,\n", 100, [0, 40]),
                 ("w,0,10,100,3-7@60:100\nt,3,7,60,\n", 100, [0, 0]),
                 ("w,-9,0,100,-7--3\nt,-7,-3,100,\n", 100, [0, 0])]
        for rows, height, offsets in cases:
            with self.subTest(rows):
                result = self.plan(GAPPED + rows, "--capacity", "100").json
                self.assertEqual((result["pool_bytes"], self.offsets()), (height, offsets))
                self.assertEqual(self.plan(self.output()).json, result)

    def test_offsets_keep_their_alignment(self):
        result = self.plan(ALIGNED + "a,0,2,70,64\nb,0,2,10,64\nc,0,2,54,\n").json
        self.assertEqual((result["pool_bytes"], self.offsets()), (134, [64, 0, 10]))

    def test_constraints_that_make_no_sense_are_refused(self):
        cases = {ALIGNED + "a,0,1,1,0\n": "the alignment is 0",
                 PINNED + "a,0,1,1,-1\n": "the offset is negative",
                 PINNED + f"a,0,1,9,{2 ** 63 - 5}\n": "63 bits",
                 PINNED + "a,0,4,8,0\nb,3,5,8,7\n":
                     "line 3: at its fixed offset the buffer overlaps that of line 2 at time 3",
                 "id,lower,upper,size,alignment,offset\na,0,1,1,8,12\n": "12 is no multiple",
                 GAPPED + "a,0,9,8,07-Mar\n": "may take 3-7 for a date",
                 GAPPED + "a,0,9,8,7-3\n": "ends before it starts",
                 GAPPED + "a,0,9,8,7-10\n": "not within the buffer's life, from 0 to 9",
                 GAPPED + "a,0,9,8,1-4 3-5\n": '"3-5" overlaps another',
                 GAPPED + "a,0,9,8,1-4@0:9\n": "within the buffer's 8 bytes"}
        for text, cause in cases.items():
            self.assertIn(cause, self.plan(text, status=2).stderr)

    def test_quotes_are_doubled_and_a_semicolon_in_the_header_is_text(self):
        self.plan('id,lower,upper,size,w;h\n"a ""b"", c",0,1,4,3;4\n')
        self.assertEqual(list(csv.reader(self.output().splitlines())),
                         [["id", "lower", "upper", "size", "w;h", "offset"],
                          ['a "b", c', "0", "1", "4", "3;4", "0"]])

    def test_no_cell_is_a_formula_and_our_reader_gets_the_name_back(self):
        names = ["=1+1", "+a", "-2+3", "@SUM(A1)", "=T(1,2)", "'tis", "-4"]
        self.plan(HEADER[:-1] + ",=note\n" + "".join(f'"{name}",-1,1,4,\n' for name in names))
        written = self.output()
        rows = list(csv.reader(written.splitlines()))
        self.assertEqual(rows[0][4], "'=note")
        self.assertEqual([row[0] for row in rows[1:]],
                         ["'" + name for name in names[:5]] + names[5:])
        self.plan(written)
        self.assertEqual(self.output(), written)
        self.assertIn('the id "=1+1" is that of line 2',
                      self.plan(written + "=1+1,0,1,4,,\n", status=2).stderr)

    def test_bad_rows_are_refused_by_line_and_the_old_output_stays(self):
        (self.folder / "out.csv").write_text("old")
        big = 2 ** 62
        cases = {"": "is empty", "id,lower,size\n": "no column 'upper'",
                 HEADER + "a,0,1\n": "line 2: it has 3 fields",
                 HEADER + "a,0,1,1.5\n": 'size is "1.5"', HEADER + "a,0,1,-1\n": "negative",
                 HEADER + "a,2,1,1\n": "upper (1) is below lower (2)",
                 HEADER + "a,0,1,1\n\na,0,1,1\n": 'line 4: the id "a" is that of line 2',
                 HEADER + '"a,0,1,1\n': "quote is not closed",
                 HEADER + f"a,0,1,{big}\nb,0,1,{big}\n": "63 bits"}
        for text, cause in cases.items():
            self.assertIn(cause, self.plan(text, status=2).stderr)
        self.assertRefused("would replace", "plan", "in.csv", "-o", "in.csv")
        self.assertRefused("name the CSV file", "plan", "in.csv")
        self.assertEqual(self.output(), "old")

    def test_a_capacity_that_cannot_be_met_fails_and_saves_nothing(self):
        result = self.plan(HEADER + "a,0,2,4\nb,1,3,4\n", "--capacity", "7", status=1)
        self.assertIn("no layout fits 7 bytes", result.stderr)
        self.assertEqual(result.json["pool_bytes"], 8)
        self.tactus("plan", sample("v1.trace"), "--capacity", "1KiB", status=1)
        self.assertEqual({path.name for path in self.folder.iterdir()}, {"in.csv", "result.json"})

    def test_the_search_ends_by_the_clock_or_the_same_way_each_time(self):
        numbers = random.Random(1)
        starts = [numbers.randrange(1000) for _ in range(1500)]
        text = HEADER + "".join(
            f"{index},{start},{start + numbers.randrange(1, 300)},{numbers.randrange(1, 9999)}\n"
            for index, start in enumerate(starts))
        result = self.plan(text, "--time-limit", "0.2").json
        self.assertTrue(result["ran_out_of_time"])
        self.assertGreater(result["pool_bytes"], result["lower_bound_bytes"])
        outputs = [self.plan(text, "--effort", "20", "--seed", "3") and self.output()
                   for _ in range(2)]
        self.assertEqual(outputs[0], outputs[1])
