"""Where session records are kept: in Redis, or in the process."""
