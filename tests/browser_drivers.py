"""Drives the system's Firefox and WebKit by WebDriver. Playwright needs builds of its own."""

import contextlib
import itertools
import json
import os
import subprocess

import httpx
from websockets.sync.client import connect

from tests.processes import PATIENCE_S, Process, require, wait_until


class _Browser(Process):
    def call(self, function, argument=None):
        """The result of `function(argument)` in the page."""
        expression = f"(async () => JSON.stringify(await ({function})({json.dumps(argument)}) ?? null))()"
        return json.loads(self._evaluate(expression))

    def click(self, selector):
        wait_until(lambda: self.call("(css) => document.querySelector(css)?.matches(':enabled')", selector))
        self.call("(css) => document.querySelector(css).click()", selector)

    def shows(self, selector, text=""):
        visible = "(css) => [...document.querySelectorAll(css)].filter((each) => each.checkVisibility())"
        read = f"(css) => ({visible})(css).map((each) => each.textContent)"
        wait_until(lambda: any(text in each for each in self.call(read, selector)))


class Firefox(_Browser):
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
            # The rest spare it work that no test looks at.
            "layout.frame_rate": 10,
            "fission.autostart": False,
            "dom.ipc.processPrelaunch.enabled": False,
            "browser.tabs.remote.separatePrivilegedContentProcess": False,
            "extensions.webextensions.remote": False,
            "browser.newtab.preload": False,
            "browser.newtabpage.enabled": False,
            "browser.ml.enable": False,
            "browser.translations.enable": False,
        }
        lines = (
            f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items()
        )
        (self.folder / "user.js").write_text("\n".join(lines))

    def command(self):
        port = ["--remote-debugging-port", str(self.port)]
        size = ["--width", "500", "--height", "640"]
        return [self._program, "--headless", "--no-remote", "--profile", self.folder, *port, *size]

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
        """Asked politely, it would spend a second on saving a profile that is thrown away."""
        self._open.close()
        if self.process:
            self.kill()

    def visit(self, url):
        self._ask("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    @contextlib.contextmanager
    def behind_another_tab(self):
        other = self._ask("browsingContext.create", type="tab")["context"]
        yield
        self._ask("browsingContext.close", context=other)
        self._ask("browsingContext.activate", context=self._tab)

    def _evaluate(self, expression):
        target = {"context": self._tab}
        reply = self._ask(
            "script.evaluate", expression=expression, target=target, awaitPromise=True, userActivation=True
        )
        assert reply["type"] == "success", reply
        return reply["result"]["value"]

    def download(self, selector, pattern):
        def content():
            saved = [] if any(self._downloads.glob("*.part")) else self._downloads.glob(pattern)
            return b"".join(path.read_bytes() for path in saved)

        self.click(selector)
        return wait_until(content)

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(PATIENCE_S)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


class WebKit(_Browser):
    """Safari's engine, as WebKitGTK. It has no headless mode, so it gets a screen in memory."""

    def __init__(self):
        self._program, self._screen_program = require("WebKitWebDriver"), require("Xvfb")
        self._open = contextlib.ExitStack()
        super().__init__()

    def command(self):
        return [self._program, f"--port={self.port}"]

    def environment(self):
        # The threads of the emulated graphics card would only wait for each other on a busy machine.
        drawing = {"GDK_BACKEND": "x11", "DISPLAY": self._display, "LP_NUM_THREADS": "0"}
        return os.environ | drawing | {"HOME": str(self.folder)}

    def start(self):
        command = [self._screen_program, "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "480x480x24"]
        screen = self._open.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self._open.callback(screen.terminate)
        self._display = f":{screen.stdout.readline().strip()}"
        super().start()
        self._http = self._open.enter_context(
            httpx.Client(base_url=f"http://127.0.0.1:{self.port}", timeout=PATIENCE_S, verify=False)
        )
        self._session = "/session"
        self._session += "/" + self._ask("", capabilities={})["sessionId"]
        self._open.callback(self._http.delete, self._session)
        return self

    def stop(self):
        self._open.close()
        super().stop()

    def visit(self, url):
        self._ask("/url", url=url)

    def _evaluate(self, expression):
        return self._ask("/execute/sync", script=f"return {expression}", args=[])

    def _ask(self, path, **params):
        response = self._http.post(self._session + path, json=params)
        assert response.is_success, response.text + self.log()
        return response.json()["value"]
