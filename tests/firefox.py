"""Drives the system's Firefox by WebDriver BiDi. Playwright needs a build of its own."""

import contextlib
import itertools
import json

from websockets.sync.client import connect

from tests.processes import Process, require, wait_until


class Firefox(Process):
    def __init__(self):
        self._program, self._ids = require("firefox-esr", "firefox"), itertools.count()
        self._open = contextlib.ExitStack()
        super().__init__()
        self.errors, self._downloads = [], self.folder / "downloads"
        self._downloads.mkdir()
        preferences = {
            "network.dns.disabled": True,
            "browser.download.folderList": 2,
            "browser.download.dir": str(self._downloads),
            "browser.download.alwaysOpenPanel": False,
            # Videos then wait, so that the tests decide where the player is.
            "ui.prefersReducedMotion": 1,
        }
        lines = (
            f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items()
        )
        (self.folder / "user.js").write_text("\n".join(lines))

    def command(self):
        port = ["--remote-debugging-port", str(self.port)]
        return [self._program, "--headless", "--no-remote", "--profile", self.folder, *port]

    def is_up(self):
        return "WebDriver BiDi listening" in self.log()

    def start(self):
        super().start()
        self._socket = self._open.enter_context(connect(f"ws://127.0.0.1:{self.port}/session", max_size=None))
        self._ask("session.new", capabilities={})
        self._ask("session.subscribe", events=["log.entryAdded"])
        self._tab = self._ask("browsingContext.getTree")["contexts"][0]["context"]
        return self

    def stop(self):
        self._open.close()
        super().stop()

    def visit(self, url):
        self._ask("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def call(self, function, argument=None):
        expression = f"(async () => JSON.stringify(await ({function})({json.dumps(argument)}) ?? null))()"
        target = {"context": self._tab}
        reply = self._ask(
            "script.evaluate", expression=expression, target=target, awaitPromise=True, userActivation=True
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def click(self, selector):
        wait_until(lambda: self.call("(css) => document.querySelector(css)?.matches(':enabled')", selector))
        self.call("(css) => document.querySelector(css).click()", selector)

    def shows(self, selector, text=""):
        visible = "(css) => [...document.querySelectorAll(css)].filter((each) => each.checkVisibility())"
        read = f"(css) => ({visible})(css).map((each) => each.textContent)"
        wait_until(lambda: any(text in each for each in self.call(read, selector)))

    def download(self, selector, name):
        self.click(selector)
        path = self._downloads / name
        return wait_until(
            lambda: path.exists() and not any(self._downloads.glob("*.part")) and path.read_bytes()
        )

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(60)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
