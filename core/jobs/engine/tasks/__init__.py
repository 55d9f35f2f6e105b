"""What the engine can be asked to do: functions whose first argument is their progress.

Blender imports them for their names and types, so they import whatever it lacks only when they run.
"""
