"""What the live page and the JavaScript client cost, in Chromium."""
