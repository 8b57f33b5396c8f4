"""One tab of headless Chromium, driven through its DevTools pipe."""

import contextlib
import json
import os
import signal
import subprocess

from served import wait_until

FLAGS = [
    "--remote-debugging-pipe",
    "--no-sandbox",  # which it cannot have as root
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Tab:
    def __init__(self, process):
        self.process, self.unread, self.sent, self.session = process, b"", 0, {}
        self.complaints = []  # exceptions, and what the page's policy blocked
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        self.send("Runtime.enable")
        self.send("Log.enable")

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            assert more, "the browser has ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def send(self, method, **params):
        self.sent += 1
        call = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(call).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.sent:
            blocked = message["params"].get("entry", {}).get("source") == "security"
            if blocked or message["method"] == "Runtime.exceptionThrown":
                self.complaints.append(message)
        assert "result" in message, message
        return message["result"]

    def run(self, script):
        done = self.send("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in done, done
        return done["result"].get("value")

    def texts(self, selector):
        """Of those that are displayed."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.run(f"{found}.filter(e => e.checkVisibility()).map(e => e.textContent)")

    def open(self, url, awaited):
        self.send("Page.navigate", url=url)
        wait_until(lambda: self.texts(awaited))

    def type(self, selector, text):
        self.run(f"document.querySelector({json.dumps(selector)}).select()")
        self.send("Input.insertText", text=text)

    def press(self, selector):
        """Returns the page's status, once that no longer trails off."""
        self.run(f"document.querySelector({json.dumps(selector)}).click()")
        wait_until(lambda: not self.texts("#status")[0].endswith("…"))
        return self.texts("#status")[0]


@contextlib.contextmanager
def open_tab(profile):
    # It reads descriptor 3 and writes 4.
    command = ["sh", "-c", 'exec chromium-headless-shell "$@" 3<&0 4>&1 >&2', "sh", *FLAGS]
    no_bus = {"DBUS_SESSION_BUS_ADDRESS": "disabled:", "DBUS_SYSTEM_BUS_ADDRESS": "disabled:"}
    with subprocess.Popen(
        [*command, f"--user-data-dir={profile}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | no_bus,
        start_new_session=True,
    ) as process:
        try:
            yield Tab(process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
