"""Runs the Python that a Salt tree ships, on behalf of one brine job."""
