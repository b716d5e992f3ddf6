"""The service: routes, processes, sessions, stores, and how a worker shares its time."""
