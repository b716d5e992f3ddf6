"""The processes, sockets and connections under the routes, for `mien serve`."""
