"""Drives a headless Chromium through the DevTools protocol, with a user's own input events."""
import base64
import json
import os
import select
import signal
import subprocess

CTRL = 2
SHIFT = 8
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38,
             "ArrowRight": 39, "ArrowDown": 40}
PATIENCE_S = 300


class Browser:
    def __init__(self, folder):
        # Chromium reads commands from descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", "chromium",
             "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
             "--disable-smooth-scrolling", "--remote-debugging-pipe", f"--user-data-dir={folder}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True)
        self.unread = b""
        self.calls = 0
        self.has_loaded = False
        self.errors = []
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")
        self.call("Runtime.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def receive(self):
        while b"\0" not in self.unread:
            if not select.select([self.process.stdout], [], [], PATIENCE_S)[0]:
                raise TimeoutError("Chromium does not answer")
            more = self.process.stdout.read(1 << 20)
            if not more:
                raise EOFError("Chromium has ended")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if message.get("method") == "Runtime.exceptionThrown":
            self.errors.append(message["params"]["exceptionDetails"])
        if message.get("method") == "Page.loadEventFired":
            self.has_loaded = True
        return message

    def call(self, method, **parameters):
        self.calls += 1
        command = {"id": self.calls, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        message = self.receive()
        while message.get("id") != self.calls:
            message = self.receive()
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def open(self, page, width=1400, height=900, scale=1):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)
        self.has_loaded = False
        self.call("Page.navigate", url=page.as_uri())
        while not self.has_loaded:
            self.receive()
        self.settle()

    def evaluate(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True,
                           awaitPromise=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{script}: {answer['exceptionDetails']}")
        return answer["result"].get("value")

    def settle(self):
        """Waits for two frames, by when input has been handled and drawn."""
        self.evaluate(
            "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def wait_until(self, condition):
        self.evaluate(f"new Promise((done) => setInterval(() => ({condition}) && done(), 10))")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).innerText")

    def rows(self, selector):
        """The text of each cell of each row."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector + ' tr')})]"
                             ".map((row) => [...row.cells].map((cell) => cell.innerText))")

    def box(self, selector):
        return self.evaluate(
            f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")

    def scroll_to(self, selector, block="nearest"):
        self.evaluate(f"document.querySelector({json.dumps(selector)})"
                      f".scrollIntoView({{block: '{block}'}})")
        self.settle()

    def mouse(self, kind, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **more)
        self.settle()

    def hover(self, x, y):
        self.mouse("mouseMoved", x, y)

    def click(self, x, y, clicks=1):
        self.mouse("mousePressed", x, y, button="left", clickCount=clicks)
        self.mouse("mouseReleased", x, y, button="left", clickCount=clicks)

    def click_on(self, selector):
        self.scroll_to(selector)
        box = self.box(selector)
        self.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def drag(self, x, y, across):
        self.mouse("mousePressed", x, y, button="left", clickCount=1)
        for share in (0.5, 1):
            self.mouse("mouseMoved", x + across * share, y, button="left", buttons=1)
        self.mouse("mouseReleased", x + across, y, button="left", clickCount=1)

    def wheel(self, x, y, down, modifiers=0):
        self.hover(x, y)
        self.mouse("mouseWheel", x, y, deltaX=0, deltaY=down, modifiers=modifiers)

    def press(self, *keys):
        for key in keys:
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)
        self.settle()

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
