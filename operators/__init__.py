"""Operators read settings, run a job, and hand the result to scene/."""
