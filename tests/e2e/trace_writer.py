"""Writes a trace with the times that a test chooses. docs/formats.md gives the layout."""
import struct

VERSION = 7
TEXT, CONTEXT, ALLOCATION, OPERATION, FREE, READING, CUT = 1, 5, 6, 10, 11, 16, 28
LAUNCH, SYNCHRONISE = 1, 8
SUB_BUFFER, DEVICE_MEMORY = 1, 4
IN_PARENT = 3
READ_WRITE = 3
ORIGIN = 10**12


class TraceWriter:
    """Times are in nanoseconds, and must rise. The page's are the same if an allocation is at 0."""

    def __init__(self, is_cpu=False):
        self.records = bytearray()
        self.texts = {}
        self.allocations = 0
        device = self.text("a device")
        self.record(CONTEXT, struct.pack("<4I6Q", device, device, 1, is_cpu, 256, 1, 0, 0, 0, 0))

    def record(self, kind, payload):
        self.records += struct.pack("<II", kind, len(payload)) + payload + bytes(-len(payload) % 8)

    def text(self, text):
        if text not in self.texts:
            self.texts[text] = len(self.texts) + 1
            self.record(TEXT, struct.pack("<I", self.texts[text]) + text.encode())
        return self.texts[text]

    def allocate(self, time, size, parent=0):
        kind, storage = (SUB_BUFFER, IN_PARENT) if parent else (DEVICE_MEMORY, 0)
        self.record(ALLOCATION, struct.pack("<3Q3I4BQ", ORIGIN + time, size, parent, 1, 0, 1, kind,
                                            storage, 0, 0, 0))
        self.allocations += 1
        return self.allocations

    def free(self, time, buffer):
        self.record(FREE, struct.pack("<2Q", ORIGIN + time, buffer))

    def operate(self, time, name, kind, buffers):
        """The call returns at once."""
        head = struct.pack("<2QI4Bf3I", ORIGIN + time, 1, self.text(name), kind,
                           kind == SYNCHRONISE, 0, 0, 0, 0, 1, 0)
        uses = b"".join(struct.pack("<Q", buffer << 3 | READ_WRITE) for buffer in buffers)
        self.record(OPERATION, head + uses)

    def launch(self, time, kernel, *buffers):
        self.operate(time, kernel, LAUNCH, buffers)

    def synchronise(self, time):
        self.operate(time, "cuStreamSynchronize", SYNCHRONISE, [])

    def read_resident(self, time, size, high_water_mark):
        self.record(READING, struct.pack("<3Q48x", ORIGIN + time, size, high_water_mark))

    def cut(self, start, end):
        self.record(CUT, struct.pack("<5Q", ORIGIN + start, ORIGIN + end, 0, 0, 0))

    def save(self, path, end):
        command = b"program"
        path.write_bytes(
            b"TACTUS TRACE\r\n\x1a\n" + struct.pack("<IIiI", VERSION, 1, 0, len(command)) + command
            + struct.pack("<2I3Q2I", VERSION, 100, len(self.records), 0, ORIGIN + end, 1, 0)
            + self.records)
