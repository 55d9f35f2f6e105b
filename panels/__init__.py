"""The sidebar and the preferences: drawing only."""
