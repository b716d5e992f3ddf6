"""A tab's processor time, which other programs disturb less than they do the wall clock."""


class ThreadClock:
    """Of the tab's main thread: scripts, layout and painting."""

    def __init__(self, page):
        self._tools = page.context.new_cdp_session(page)
        self._tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        self._last_ms = 0.0

    def lap_ms(self):
        metrics = {
            each["name"]: each["value"] for each in self._tools.send("Performance.getMetrics")["metrics"]
        }
        before_ms, self._last_ms = self._last_ms, 1000 * metrics["ThreadTime"]
        return self._last_ms - before_ms
